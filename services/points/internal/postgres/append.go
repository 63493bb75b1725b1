package postgres

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/services/points/internal/points"
)

// These are the only statements that write entries or change a balance. They commit together, so the two
// always agree. They read no table except through ON CONFLICT, so their plans are the same at any size.
const (
	// insertEntriesSQL passes over a credit whose key is taken.
	insertEntriesSQL = entriesSQL + ` ON CONFLICT (merchant_id, source, reference) DO NOTHING` + returnEntriesSQL
	entriesSQL       = `
    INSERT INTO entries (source, merchant_id, reference, customer_id, points, reason, expire_time, order_id, actor, payment_id, create_time)
    SELECT source, merchant_id, reference, customer_id, points, reason, expire_time, order_id, actor, payment_id,
        -- On Citus an expiry is judged by a worker's clock, and this is the coordinator's.
        greatest(now(), CASE WHEN source = 7 THEN expire_time END)
    FROM (SELECT ?::smallint AS source, unnest(?::text[]) AS merchant_id, unnest(?::text[]) AS reference, unnest(?::text[]) AS customer_id,
                 unnest(?::bigint[]) AS points, unnest(?::text[]) AS reason, unnest(?::timestamptz[]) AS expire_time,
                 unnest(?::text[]) AS order_id, unnest(?::text[]) AS actor, unnest(?::text[]) AS payment_id, generate_series(1, ?::integer) AS place
          WHERE set_config('lock_timeout', coalesce(nullif(?::text, ''), current_setting('lock_timeout')), true) IS NOT NULL) AS credit
    ORDER BY merchant_id COLLATE "C", reference COLLATE "C", place`
	returnEntriesSQL = `
    RETURNING merchant_id, source, reference, customer_id, points,
        CASE WHEN points > 0 THEN expire_time END AS lot_time`

	// These two read the new entries as "applied".
	openLotsSQL = `
    INSERT INTO lots (merchant_id, customer_id, expire_time, source, reference, remaining)
    SELECT merchant_id, customer_id, lot_time, source, reference, points FROM applied WHERE lot_time IS NOT NULL`
	addToBalancesSQL = `
    INSERT INTO balances (merchant_id, customer_id, balance, expiring, next_expire_time)
    SELECT merchant_id, customer_id, sum(points), coalesce(sum(points) FILTER (WHERE lot_time IS NOT NULL), 0), min(lot_time)
    FROM applied
    GROUP BY merchant_id, customer_id
    ORDER BY merchant_id, customer_id
    ON CONFLICT (merchant_id, customer_id) DO UPDATE SET
        balance = balances.balance + excluded.balance,
        expiring = balances.expiring + excluded.expiring,
        next_expire_time = least(balances.next_expire_time, excluded.next_expire_time)
    RETURNING merchant_id, customer_id, owes OR expiring > greatest(balance, 0) AS unsettled`
)

// appendSQL runs all three in one round trip. It names the new entries only if some were not.
const appendSQL = `
WITH applied AS (` + insertEntriesSQL + `), opened AS (` + openLotsSQL + `), balanced AS (` + addToBalancesSQL + `), tally AS (
    SELECT count(*) = ? AS all_new FROM applied
)
SELECT 'all' AS kind, '' AS merchant_id, '' AS name FROM tally WHERE all_new
UNION ALL
SELECT 'new', merchant_id, reference FROM applied WHERE NOT (SELECT all_new FROM tally)
UNION ALL
SELECT 'unsettled', merchant_id, customer_id FROM balanced WHERE unsettled`

// appendUsualSQL is cheaper: it opens no lots, and does not look for a key before it takes it.
const appendUsualSQL = `
WITH applied AS (` + entriesSQL + returnEntriesSQL + `), balanced AS (` + addToBalancesSQL + `)
SELECT merchant_id, customer_id FROM balanced WHERE unsettled`

// appended is what appendEntries did.
type appended struct {
	// allNew is the usual case. Otherwise newKeys are those that were.
	allNew  bool
	newKeys map[points.Key]bool
	// unsettled are the customers who may have a debt for the new points to pay.
	unsettled []customer
}

// wrote reports, for each credit in turn, whether it was written. A key's second copy never is.
func (a appended) wrote(credits []points.Credit) []bool {
	unseen, written := maps.Clone(a.newKeys), make([]bool, len(credits))
	for i, credit := range credits {
		written[i] = a.allNew || unseen[credit.Key]
		delete(unseen, credit.Key)
	}
	return written
}

// appendEntries writes the first credit of each new key. If any balance would overflow, it writes
// nothing. On Citus db must be a transaction.
func appendEntries(db *gorm.DB, source points.Source, credits []points.Credit) (appended, error) {
	if len(credits) == 0 {
		return appended{}, nil
	}
	write := appendAtOnce
	if database.Distributed(db) {
		write = appendInSteps
	}
	result, err := write(db, source, credits)
	if overflowed(err) {
		return appended{}, points.ErrBalanceOverflow
	}
	if err != nil {
		return appended{}, fmt.Errorf("append entries: %w", err)
	}
	return result, nil
}

// appendFresh is appendEntries outside a transaction. It first tries the usual case, in which no
// credit is a repeat and none expires.
func appendFresh(db *gorm.DB, source points.Source, credits []points.Credit) (appended, error) {
	if len(credits) == 0 || slices.ContainsFunc(credits, func(c points.Credit) bool { return !c.ExpireTime.IsZero() }) {
		return appendEntries(db, source, credits)
	}
	result := appended{allNew: true}
	err := db.Raw(appendUsualSQL, entryValues(source, credits)...).Find(&result.unsettled).Error
	if database.Duplicate(err) || overflowed(err) { // Only new credits may count towards an overflow.
		return appendEntries(db, source, credits)
	}
	if err != nil {
		return appended{}, fmt.Errorf("append entries: %w", err)
	}
	return result, nil
}

// entryValues are the parameters of insertEntriesSQL.
func entryValues(source points.Source, credits []points.Credit) []any {
	return []any{
		int16(source),
		database.Column(credits, func(c points.Credit) string { return c.MerchantID }),
		database.Column(credits, func(c points.Credit) string { return c.Reference }),
		database.Column(credits, func(c points.Credit) string { return c.CustomerID }),
		database.Column(credits, func(c points.Credit) int64 { return c.Points }),
		database.Column(credits, func(c points.Credit) string { return c.Reason }),
		database.Column(credits, func(c points.Credit) pgtype.Timestamptz {
			return pgtype.Timestamptz{Time: c.ExpireTime, Valid: !c.ExpireTime.IsZero()}
		}),
		database.Column(credits, func(c points.Credit) string { return c.OrderID }),
		database.Column(credits, func(c points.Credit) string { return c.Actor }),
		database.Column(credits, func(c points.Credit) string { return c.PaymentID }),
		len(credits),
		lockTimeout(credits),
	}
}

func appendAtOnce(db *gorm.DB, source points.Source, credits []points.Credit) (appended, error) {
	var rows []struct{ Kind, MerchantID, Name string }
	if err := db.Raw(appendSQL, append(entryValues(source, credits), len(credits))...).Find(&rows).Error; err != nil {
		return appended{}, err
	}
	result := appended{newKeys: map[points.Key]bool{}}
	for _, row := range rows {
		switch row.Kind {
		case "all":
			result.allNew = true
		case "new":
			result.newKeys[points.Key{MerchantID: row.MerchantID, Reference: row.Name}] = true
		case "unsettled":
			result.unsettled = append(result.unsettled, customer{row.MerchantID, row.Name})
		}
	}
	return result, nil
}

// appliedSQL gives a later statement the rows that insertEntriesSQL returned.
const appliedSQL = `
WITH applied (source, merchant_id, reference, customer_id, points, lot_time) AS (
    SELECT ?::smallint, * FROM unnest(?::text[], ?::text[], ?::text[], ?::bigint[], ?::timestamptz[])
)`

// appendInSteps keeps to one Citus worker. Within one statement, Citus would send the new entries to every worker.
func appendInSteps(tx *gorm.DB, source points.Source, credits []points.Credit) (appended, error) {
	type entry struct {
		MerchantID, Reference, CustomerID string
		Points                            int64
		LotTime                           *time.Time
	}
	var entries []entry
	if err := tx.Raw(insertEntriesSQL, entryValues(source, credits)...).Find(&entries).Error; err != nil || len(entries) == 0 {
		return appended{}, err
	}
	applied := []any{
		int16(source),
		database.Column(entries, func(e entry) string { return e.MerchantID }),
		database.Column(entries, func(e entry) string { return e.Reference }),
		database.Column(entries, func(e entry) string { return e.CustomerID }),
		database.Column(entries, func(e entry) int64 { return e.Points }),
		database.Column(entries, func(e entry) *time.Time { return e.LotTime }),
	}
	var balances []struct {
		MerchantID, CustomerID string
		Unsettled              bool
	}
	if err := tx.Raw(appliedSQL+addToBalancesSQL, applied...).Find(&balances).Error; err != nil {
		return appended{}, err
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.LotTime != nil }) {
		if err := tx.Exec(appliedSQL+openLotsSQL, applied...).Error; err != nil {
			return appended{}, err
		}
	}
	result := appended{allNew: len(entries) == len(credits), newKeys: map[points.Key]bool{}}
	for _, e := range entries {
		result.newKeys[points.Key{MerchantID: e.MerchantID, Reference: e.Reference}] = true
	}
	for _, balance := range balances {
		if balance.Unsettled {
			result.unsettled = append(result.unsettled, customer{balance.MerchantID, balance.CustomerID})
		}
	}
	return result, nil
}

// overflowed reports whether a sum did not fit a bigint.
func overflowed(err error) bool {
	const numericValueOutOfRange = "22003"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == numericValueOutOfRange
}

// lockTimeout is short for a batch that spans merchants, so that one's locked balance does not hold
// up the others' points: its sender then tries each merchant alone. Other batches have the usual one.
func lockTimeout(credits []points.Credit) string {
	if slices.ContainsFunc(credits, func(c points.Credit) bool { return c.MerchantID != credits[0].MerchantID }) {
		return "250ms"
	}
	return ""
}
