package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/platform/fair"
	"github.com/payonce/payonce/services/payment/internal/batch"
	"github.com/payonce/payonce/services/payment/internal/job"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

// sequenceBatch keeps a feed's lock for a few tens of milliseconds at most.
const sequenceBatch = 5000

// A serial id is not commit order, so a reader that followed ids would skip events. Positions are
// given here, to events that have committed, by one transaction at a time for each merchant. The
// first release has one lock for all feeds, which this holds shared.
//
// The statements go in one message: they share a transaction, the last sees all that each lock's
// last holder wrote, and a paused replica cannot be caught holding a lock. Such a message takes no
// parameters, so the merchants are written into it.
const (
	sharedFeedLockSQL = `SELECT pg_advisory_xact_lock_shared('events'::regclass::oid::bigint);`
	awaitFeedLockSQL  = `SELECT pg_advisory_xact_lock('events'::regclass::oid::integer, hashtext(%s));`
	// A setting carries the merchants that were locked to the next statement.
	tryFeedLocksSQL = `
SELECT set_config('payonce.locked_feeds', coalesce(array_agg(merchant_id), '{}')::text, true)
FROM unnest(ARRAY[%s]) AS merchant_id WHERE pg_try_advisory_xact_lock('events'::regclass::oid::integer, hashtext(merchant_id));`
	lockedFeedsSQL = `current_setting('payonce.locked_feeds')::text[]`
)

// moveEventsSQL moves up to part events of each merchant in an array. only is as in onlySQL.
//
// A queue that was vacuumed when empty is planned as one row, however it has grown. With a plain =
// on the merchant, Postgres then walks its whole key, and compares each row with the whole batch.
// = ANY cannot be merge-joined, which takes that walk out of its choices. The outbox does the same.
func moveEventsSQL(merchants, only string, part int) string {
	return strings.NewReplacer("@merchants", merchants, "@only", only, "@part", strconv.Itoa(part)).Replace(`
WITH feed AS MATERIALIZED (
    SELECT merchant_id, ` + lastPositionSQL + ` AS last, first_id, last_id
    FROM (SELECT unnest(@merchants) COLLATE "C" AS merchant_id) m,
    LATERAL (SELECT min(id) AS first_id, max(id) AS last_id
             FROM (SELECT id FROM pending_events q WHERE merchant_id = m.merchant_id AND ` + onlySQL("q") + ` ORDER BY id LIMIT @part) oldest) span
), moved AS (
    DELETE FROM pending_events e USING feed f
    WHERE e.merchant_id = ANY (ARRAY[f.merchant_id]) AND e.id BETWEEN f.first_id AND f.last_id AND ` + onlySQL("e") + `
    RETURNING e.*, f.last
)
INSERT INTO events (merchant_id, position, payment_id, version, type, status, refund_id, amount, order_id, currency, actor, reason, create_time)
SELECT merchant_id, last + row_number() OVER (PARTITION BY merchant_id ORDER BY id),
       payment_id, version, type, status, refund_id, amount, order_id, currency, actor, reason, create_time
FROM moved`)
}

var lastPositionSQL = `coalesce((SELECT position FROM events e WHERE merchant_id = m.merchant_id AND ` + onlySQL("e") + ` ORDER BY position DESC LIMIT 1), 0)`

// literal writes every byte as an escape, so that no name can be read as SQL.
func literal(text string) string {
	escaped := []byte("E'")
	for _, b := range []byte(text) {
		escaped = fmt.Appendf(escaped, `\x%02x`, b)
	}
	return string(escaped) + "'"
}

// sequenceUnlocked moves up to part events of each merchant whose lock is free, and counts them.
func sequenceUnlocked(db *gorm.DB, merchants []string, part int) (int64, error) {
	names := make([]string, len(merchants))
	for i, merchant := range merchants {
		names[i] = literal(merchant)
	}
	result := db.Exec(sharedFeedLockSQL + fmt.Sprintf(tryFeedLocksSQL, strings.Join(names, ", ")) + moveEventsSQL(lockedFeedsSQL, "NULL", part))
	return result.RowsAffected, result.Error
}

// sequenceOne waits for a merchant's lock, moves up to part of its events, and counts them.
// lockTimeout is as in a batchStatement.
func sequenceOne(db *gorm.DB, merchant string, part int, lockTimeout string) (int64, error) {
	name := literal(merchant)
	limitWait := `SELECT ` + strings.Replace(limitLockWaitSQL, "@lock_timeout", literal(lockTimeout), 1) + `;`
	result := db.Exec(limitWait + sharedFeedLockSQL + fmt.Sprintf(awaitFeedLockSQL, name) + moveEventsSQL("ARRAY["+name+"]", name, part))
	return result.RowsAffected, result.Error
}

// SequenceEvents implements engine.EventStore.
func (s *Store) SequenceEvents(ctx context.Context) (job.Found, error) {
	merchants, searchErr := s.queuedMerchants(ctx, "pending_events")
	if len(merchants) == 0 && searchErr == nil {
		return job.Nothing, nil
	}
	merchants, part := divideRound(merchants, sequenceBatch)
	counts, err := forMerchants(ctx, s, merchants, func(db *gorm.DB, merchants []string) ([]int64, error) {
		if !s.distributed {
			moved, err := sequenceUnlocked(db, merchants, part)
			return []int64{moved}, err
		}
		// A worker cannot read the coordinator's setting, so a short wait stands in for the try.
		moved, err := sequenceOne(db, merchants[0], part, batchLockTimeout)
		if isLockTimeout(err) {
			return nil, nil
		}
		return []int64{moved}, err
	})
	found := job.Some
	if slices.ContainsFunc(counts, func(moved int64) bool { return moved >= int64(part) }) {
		found = job.More
	}
	return found, cmp.Or(searchErr, err)
}

// SequenceFeed implements engine.EventStore. A merchant's concurrent readers share one round.
func (s *Store) SequenceFeed(_ context.Context, merchant string) error {
	_, err := s.sequencers.of(merchant).Do(struct{}{})
	return storeError(err)
}

const hasPendingEventsSQL = `SELECT EXISTS (SELECT FROM pending_events WHERE merchant_id = @merchant_id)`

func (s *Store) newSequencer(merchant string) *batch.Batcher[struct{}, struct{}] {
	return batch.New(merchantBatch, func(ctx context.Context, readers []struct{}) ([]struct{}, error) {
		return readers, s.call(fair.For(ctx, merchant), func(db *gorm.DB) error {
			var pending bool
			if err := queryRow(db, hasPendingEventsSQL, args{"merchant_id": merchant}, &pending); err != nil || !pending {
				return err
			}
			_, err := sequenceOne(db, merchant, sequenceBatch, "")
			return err
		})
	})
}

// An event's customer and cancel are read from its payment, so that the events which an earlier
// release wrote or sequenced have them too.
const listEventsSQL = `
SELECT e.position, e.type, e.payment_id, e.order_id, e.currency, e.version, e.status, e.refund_id, e.amount, e.actor, e.reason, e.create_time,
       p.customer_id, p.cancel_version BETWEEN 1 AND e.version
FROM (SELECT * FROM events WHERE merchant_id = @merchant_id AND %s LIMIT @limit) e,
LATERAL (SELECT customer_id, cancel_version FROM payments WHERE merchant_id = @merchant_id AND id = e.payment_id LIMIT 1) p
ORDER BY e.position`

var (
	feedSQL     = fmt.Sprintf(listEventsSQL, `position > @after ORDER BY position`)
	timelineSQL = fmt.Sprintf(listEventsSQL, `payment_id = @payment_id AND position + 0 > @after ORDER BY position + 0`)
)

// ListEvents implements engine.EventStore.
func (s *Store) ListEvents(ctx context.Context, merchant string, paymentID uuid.UUID, after int64, limit int) (events []payment.Event, err error) {
	statement, values := feedSQL, args{"merchant_id": merchant, "after": after, "limit": limit}
	if paymentID != uuid.Nil {
		statement, values["payment_id"] = timelineSQL, paymentID
	}
	err = s.call(ctx, func(db *gorm.DB) error {
		return query(db, statement, values, func(scan scanner) error {
			var e payment.Event
			err := scan(&e.Position, &e.Type, &e.PaymentID, &e.OrderID, &e.Currency, &e.Version, &e.Status, &e.RefundID, &e.Amount, &e.Actor, &e.Reason, &e.CreateTime,
				&e.CustomerID, &e.CancelRequested)
			events = append(events, e)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}

var feedEndsSQL = `SELECT merchant_id, ` + lastPositionSQL + ` FROM (SELECT unnest(@merchant_id::text[]) AS merchant_id) m`

// FeedEnds implements engine.EventStore.
func (s *Store) FeedEnds(ctx context.Context, merchants []string) (map[string]int64, error) {
	type feed struct {
		merchant string
		end      int64
	}
	feeds, err := forMerchants(ctx, s, merchants, func(db *gorm.DB, merchants []string) ([]feed, error) {
		return collect(db, feedEndsSQL, args{"merchant_id": database.Array(merchants), "only": s.only(merchants[0])}, func(scan scanner) (f feed, err error) {
			err = scan(&f.merchant, &f.end)
			return f, err
		})
	})
	ends := make(map[string]int64, len(feeds))
	for _, f := range feeds {
		ends[f.merchant] = f.end
	}
	return ends, err
}
