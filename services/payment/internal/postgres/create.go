package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

type newPayment struct {
	*payment.Payment
	fingerprint payment.Fingerprint
	metadata    []byte
	// These are zero if the payment spends no points.
	spendID uuid.UUID
	spend   int64
}

// Create implements engine.Store.
func (s *Store) Create(ctx context.Context, p *payment.Payment, fingerprint payment.Fingerprint) (bool, error) {
	item := newPayment{Payment: p, fingerprint: fingerprint}
	for spend := range p.OfKind(payment.KindSpendPoints) {
		item.spendID, item.spend = spend.ID, spend.Amount
	}
	if len(p.Metadata) > 0 {
		var err error
		if item.metadata, err = json.Marshal(p.Metadata); err != nil {
			return false, err
		}
	}
	created, err := s.creates.do(ctx, p.Merchant, item)
	if database.Duplicate(err) {
		return false, nil
	}
	return created, err
}

// carefulFor is how long claims search first after a batch of them has failed. So duplicates make
// a batch run twice no more often than this.
const carefulFor = 10 * time.Second

var (
	// insertPaymentsSQL skips a payment whose payment key is held. That covers the retries of a
	// checkout, and Postgres would log the key if its index refused them. A held order or a taken
	// idempotency key, as in the retry of a saved card, is left to its unique index, which fails the statement.
	insertPaymentsSQL = newGuardedWrite(newPaymentsSQL+`
ON CONFLICT (payment_key, merchant_id, payment_key_released) WHERE payment_key <> '' DO NOTHING
RETURNING id, expire_time`, keysAndOperationsSQL)

	// insertCarefullySQL searches for those two as well. It fails only if a key is taken while it runs.
	insertCarefullySQL = newGuardedWrite(newPaymentsSQL+`
  AND (merchant_id, key) NOT IN (SELECT merchant_id, key FROM idempotency_keys k
                                 WHERE key = ANY (@key) AND (rpc = 'confirm') IS TRUE AND `+onlySQL("k")+`)
ON CONFLICT DO NOTHING
RETURNING id, expire_time`, keysAndOperationsSQL)
)

const newPaymentsSQL = `
INSERT INTO payments (merchant_id, id, idempotency_key, payment_key, order_id, customer_id, amount, currency, metadata,
                      create_time, update_time, expire_time)
SELECT merchant_id, id, key, payment_key, order_id, customer_id, amount, currency, metadata,
       create_time, create_time, least(expire_time, now() + @confirm_window::interval)
FROM (SELECT unnest(@merchant_id::text[]) AS merchant_id, unnest(@id::uuid[]) AS id, unnest(@key::text[]) AS key,
             unnest(@payment_key::text[]) AS payment_key, unnest(@order_id::text[]) AS order_id,
             unnest(@customer_id::text[]) AS customer_id, unnest(@amount::bigint[]) AS amount,
             unnest(@currency::text[]) AS currency, unnest(@metadata::jsonb[]) AS metadata,
             unnest(@create_time::timestamptz[]) AS create_time, unnest(@expire_time::timestamptz[]) AS expire_time
      WHERE ` + limitLockWaitSQL + `) input
WHERE (expire_time IS NULL OR expire_time > now())`

const keysAndOperationsSQL = `
key AS (
    INSERT INTO idempotency_keys (merchant_id, rpc, key, fingerprint, payment_id, operation_id)
    SELECT merchant_id, 'confirm', key, fingerprint, id, id
    FROM (SELECT unnest(@merchant_id::text[]) AS merchant_id, unnest(@id::uuid[]) AS id,
                 unnest(@key::text[]) AS key, unnest(@fingerprint::bytea[]) AS fingerprint) input
    WHERE (id IN (` + passedSQL + `)) IS TRUE
), operation AS (
    INSERT INTO operations (merchant_id, payment_id, id, kind, origin, amount, attempt, gateway, ledger, actor, trace, extra, start_version, create_time, due_time)
    SELECT merchant_id, id, id, kind, 'API', amount, (coalesce(spend, 0) = 0)::integer, gateway, ledger, actor, coalesce(trace, ''), extra, 1, create_time, now() + lease
    FROM (SELECT unnest(@merchant_id::text[]) AS merchant_id, unnest(@id::uuid[]) AS id,
                 unnest(@kind::text[]) AS kind, unnest(@amount::bigint[]) AS amount, unnest(@spend::bigint[]) AS spend,
                 unnest(@gateway::text[]) AS gateway, unnest(@ledger::text[]) AS ledger, unnest(@actor::text[]) AS actor, unnest(@trace::text[]) AS trace,
                 unnest(@extra::jsonb[]) AS extra, unnest(@create_time::timestamptz[]) AS create_time, unnest(@lease::interval[]) AS lease) input
    WHERE (id IN (` + passedSQL + `)) IS TRUE
    ORDER BY id -- Fills the primary key's pages in turn.
), spend AS (
    INSERT INTO operations (merchant_id, payment_id, id, kind, origin, amount, gateway, actor, trace, start_version, create_time, due_time)
    SELECT merchant_id, payment_id, id, 'SPEND_POINTS', 'API', amount, '', actor, coalesce(trace, ''), 1, create_time, now() + lease
    FROM (SELECT unnest(@merchant_id::text[]) AS merchant_id, unnest(@id::uuid[]) AS payment_id, unnest(@spend_id::uuid[]) AS id,
                 unnest(@spend::bigint[]) AS amount, unnest(@actor::text[]) AS actor, unnest(@trace::text[]) AS trace,
                 unnest(@create_time::timestamptz[]) AS create_time, unnest(@lease::interval[]) AS lease
          WHERE cardinality(@spend::bigint[]) > 0) input
    WHERE amount > 0 AND (payment_id IN (` + passedSQL + `)) IS TRUE
)`

// insertPayments stores each payment with its key and its operations, and reports which it stored.
func (s *Store) insertPayments(db *gorm.DB, items []newPayment, lockTimeout string) ([]bool, error) {
	// Citus reports a taken key without its error code, so there every claim is careful.
	if !s.distributed && !s.claimsFailed.within(carefulFor) {
		created, err := s.insertWith(db, insertPaymentsSQL, args{}, items, lockTimeout)
		if err != nil { // Even a lock may be on a taken key's row, which the search passes by.
			s.claimsFailed.note()
		}
		if !database.Duplicate(err) {
			return created, err
		}
	}
	return s.insertWith(db, insertCarefullySQL, args{"only": s.only(items[0].Merchant)}, items, lockTimeout)
}

// insertWith adds the items' columns to values, and runs one of the two statements.
func (s *Store) insertWith(db *gorm.DB, statement guardedWrite, values args, items []newPayment, lockTimeout string) ([]bool, error) {
	// Of two requests with one key, the second is left out, and then finds the key taken.
	type key struct{ merchant, value string }
	rows := make([]newPayment, 0, len(items))
	keys := make(map[key]bool, len(items))
	places := make(map[uuid.UUID]int, len(items))
	for i, item := range items {
		if key := (key{item.Merchant, item.IdempotencyKey}); !keys[key] {
			keys[key], places[item.ID] = true, i
			rows = append(rows, item)
		}
	}
	// Replicas that insert in the same order wait for each other, and do not deadlock.
	slices.SortFunc(rows, func(a, b newPayment) int {
		return cmp.Or(cmp.Compare(a.OrderID, b.OrderID), cmp.Compare(a.Merchant, b.Merchant))
	})
	maps.Copy(values, s.claimColumns(rows))

	expiries := make([]time.Time, len(items))
	err := s.writeGuarded(db, statement, values, lockTimeout, func(scan scanner) (id uuid.UUID, _ error) {
		var expiry time.Time
		if err := scan(&id, &expiry); err != nil {
			return id, err
		}
		expiries[places[id]] = expiry.UTC()
		return id, nil
	})
	if err != nil {
		return nil, err
	}
	created := make([]bool, len(items))
	for i, expiry := range expiries {
		if created[i] = !expiry.IsZero(); created[i] {
			items[i].ExpireTime = expiry
		}
	}
	return created, nil
}

func (s *Store) claimColumns(rows []newPayment) args {
	return args{
		"merchant_id":    database.Column(rows, func(p newPayment) string { return p.Merchant }),
		"id":             database.Column(rows, func(p newPayment) uuid.UUID { return p.ID }),
		"key":            database.Column(rows, func(p newPayment) string { return p.IdempotencyKey }),
		"fingerprint":    database.Column(rows, func(p newPayment) []byte { return p.fingerprint[:] }),
		"payment_key":    database.Column(rows, func(p newPayment) string { return p.PaymentKey }),
		"order_id":       database.Column(rows, func(p newPayment) string { return p.OrderID }),
		"customer_id":    database.Column(rows, func(p newPayment) string { return p.CustomerID }),
		"amount":         database.Column(rows, func(p newPayment) int64 { return p.Amount }),
		"currency":       database.Column(rows, func(p newPayment) string { return p.Currency }),
		"metadata":       rareColumn(rows, func(p newPayment) pgtype.Text { return jsonText(p.metadata) }),
		"create_time":    database.Column(rows, func(p newPayment) time.Time { return p.CreateTime }),
		"expire_time":    rareColumn(rows, func(p newPayment) pgtype.Timestamptz { return nullTime(p.ExpireTime) }),
		"gateway":        database.Column(rows, func(p newPayment) string { return p.First().Gateway }),
		"actor":          database.Column(rows, func(p newPayment) string { return p.First().Actor }),
		"trace":          rareColumn(rows, func(p newPayment) string { return p.First().Trace }),
		"confirm_window": interval(s.config.ConfirmWindow),
		"kind":           database.Column(rows, func(p newPayment) string { return string(p.First().Kind) }),
		"ledger":         database.Column(rows, func(p newPayment) string { return p.First().Ledger }),
		"spend_id":       rareColumn(rows, func(p newPayment) uuid.UUID { return p.spendID }),
		"spend":          rareColumn(rows, func(p newPayment) int64 { return p.spend }),
		"extra":          rareColumn(rows, func(p newPayment) pgtype.Text { return extraOf(p.First()).mustEncode() }),
		"lease":          database.Column(rows, func(p newPayment) pgtype.Interval { return s.lease(p.Payment) }),
	}
}
