package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/services/payment/internal/engine"
)

// A lease is written only on a merchant's oldest credit, and covers those after it. Should two relays
// come to hold the same credits, the points service applies each once. moveEventsSQL says why these joins use ANY.
var leaseCreditsSQL = `
WITH oldest AS MATERIALIZED (
    SELECT own.* FROM (SELECT unnest(@merchant_id::text[]) AS merchant_id LIMIT cardinality(@merchant_id)) m,
    LATERAL (SELECT merchant_id, id FROM points_outbox q WHERE merchant_id = m.merchant_id AND ` + onlySQL("q") + `
             ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) own
), leased AS (
    UPDATE points_outbox o SET due_time = now() + @lease::interval
    FROM oldest WHERE o.merchant_id = ANY (ARRAY[oldest.merchant_id]) AND o.id = oldest.id AND due_time <= now() AND ` + onlySQL("o") + `
    RETURNING o.merchant_id, o.id
)
SELECT c.id, c.merchant_id, reference, customer_id, points, trace, coalesce(payment_id, reference), order_id, actor, expire_time
FROM leased, LATERAL (SELECT * FROM points_outbox q WHERE merchant_id = leased.merchant_id AND id >= leased.id AND ` + onlySQL("q") + `
                      ORDER BY id LIMIT @part) c`

// LeaseCredits implements engine.Outbox.
func (s *Store) LeaseCredits(ctx context.Context, leftOut []string, limit int, lease time.Duration) (credits []engine.QueuedCredit, more bool, err error) {
	merchants, searchErr := s.queuedMerchants(ctx, "points_outbox")
	merchants, part := divideRound(slices.DeleteFunc(merchants, func(m string) bool { return slices.Contains(leftOut, m) }), limit)
	credits, err = forMerchants(ctx, s, merchants, func(db *gorm.DB, merchants []string) ([]engine.QueuedCredit, error) {
		values := args{"lease": interval(lease), "merchant_id": database.Array(merchants), "part": part, "only": s.only(merchants[0])}
		return collect(db, leaseCreditsSQL, values, scanCredit)
	})
	taken := map[string]int{}
	for _, c := range credits {
		taken[c.Merchant]++
		more = more || taken[c.Merchant] == part
	}
	return credits, more, cmp.Or(searchErr, err)
}

func scanCredit(scan scanner) (c engine.QueuedCredit, err error) {
	var expireTime sql.NullTime
	err = scan(&c.ID, &c.Merchant, &c.Reference, &c.CustomerID, &c.Points, &c.Trace, &c.PaymentID, &c.OrderID, &c.Actor, &expireTime)
	c.ExpireTime = expireTime.Time
	return c, err
}

// A merchant's credits lie side by side, so one scan finds them all. It passes over any that committed
// among them after they were leased. Ids come from one sequence, so an id alone finds its refusal.
// @refusal is empty if there are none.
var finishCreditsSQL = `
WITH finished AS (
    DELETE FROM points_outbox o
    USING (SELECT merchant_id, min(id) AS first_id, max(id) AS last_id
           FROM (SELECT unnest(@merchant_id::text[]) AS merchant_id, unnest(@id::bigint[]) AS id) credit
           GROUP BY merchant_id LIMIT cardinality(@id)) c
    WHERE o.merchant_id = ANY (ARRAY[c.merchant_id]) AND o.id BETWEEN c.first_id AND c.last_id AND ` + onlySQL("o") + `
      AND (o.id IN (SELECT unnest(@id))) IS TRUE
    RETURNING o.*
)
INSERT INTO parked_points (merchant_id, reference, customer_id, points, payment_id, order_id, actor, expire_time, create_time, refusal)
SELECT * FROM (SELECT merchant_id, reference, customer_id, points, payment_id, order_id, actor, expire_time, create_time,
                      (@refusal::text[])[array_position(@id, id)] AS refusal
               FROM finished WHERE cardinality(@refusal) > 0) credit
WHERE refusal <> ''`

// FinishCredits implements engine.Outbox.
func (s *Store) FinishCredits(ctx context.Context, credits []engine.QueuedCredit) error {
	type row = engine.QueuedCredit
	merchants := map[string]bool{}
	for i := range credits {
		merchants[credits[i].Merchant] = true
	}
	_, err := forMerchants(ctx, s, slices.Collect(maps.Keys(merchants)), func(db *gorm.DB, merchants []string) ([]struct{}, error) {
		own := credits
		if s.distributed {
			own = slices.DeleteFunc(slices.Clone(credits), func(c row) bool { return c.Merchant != merchants[0] })
		}
		_, err := exec(db, finishCreditsSQL, args{
			"only":        s.only(merchants[0]),
			"merchant_id": database.Column(own, func(c row) string { return c.Merchant }),
			"id":          database.Column(own, func(c row) int64 { return c.ID }),
			"refusal":     rareColumn(own, func(c row) string { return c.Refusal }),
		})
		return nil, err
	})
	return err
}

const undeliveredSQL = `
SELECT reference FROM points_outbox
WHERE merchant_id = @merchant_id AND (reference IN (SELECT unnest(@references::uuid[]))) IS TRUE
UNION ALL
SELECT reference FROM parked_points WHERE merchant_id = @merchant_id AND reference = ANY (@references)`

// UndeliveredCredits implements reconcile.Store.
func (s *Store) UndeliveredCredits(ctx context.Context, merchant string, references []uuid.UUID) (map[uuid.UUID]bool, error) {
	undelivered := map[uuid.UUID]bool{}
	err := s.call(ctx, func(db *gorm.DB) error {
		return query(db, undeliveredSQL, args{"merchant_id": merchant, "references": database.Array(references)}, func(scan scanner) error {
			var reference uuid.UUID
			err := scan(&reference)
			undelivered[reference] = true
			return err
		})
	})
	return undelivered, err
}

// ListParkedCredits implements engine.Outbox.
func (s *Store) ListParkedCredits(ctx context.Context, merchant string, after uuid.UUID, limit int) (parked []engine.QueuedCredit, err error) {
	err = s.call(ctx, func(db *gorm.DB) error {
		return db.Table("parked_points").Select("reference", "customer_id", "points", "refusal", "create_time").
			Where("merchant_id = ? AND reference > ?", merchant, after).Order("reference").Limit(limit).Find(&parked).Error
	})
	return parked, err
}

// RetryParkedCredits implements engine.Outbox.
func (s *Store) RetryParkedCredits(ctx context.Context, merchant string) (count int64, err error) {
	err = s.call(ctx, func(db *gorm.DB) error {
		count, err = exec(db, `
			WITH parked AS (DELETE FROM parked_points WHERE merchant_id = @merchant_id RETURNING *)
			INSERT INTO points_outbox (merchant_id, reference, customer_id, points, payment_id, order_id, actor, expire_time, trace)
			SELECT merchant_id, reference, customer_id, points, payment_id, order_id, actor, expire_time, '' FROM parked`, args{"merchant_id": merchant})
		return err
	})
	s.commits.Add(1)
	return count, err
}
