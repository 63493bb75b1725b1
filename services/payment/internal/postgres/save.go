package postgres

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

// Save implements engine.Store.
func (s *Store) Save(ctx context.Context, change *payment.Change) (bool, error) {
	if err := change.Check(); err != nil {
		return false, err
	}
	saved, err := s.saves.do(ctx, change.Payment.Merchant, change)
	if saved {
		s.countEvents(change)
	}
	return saved, err
}

// Every change to a payment goes through this statement. The version check is the compare-and-set:
// each change to an operation's state or attempt raises its payment's version. Operations, events
// and credits are written only for the payments that pass it.
var saveChangesSQL = newGuardedWrite(`
UPDATE payments p
SET version = c.version, status = c.status, charged = c.charged, refundable = c.refundable, update_time = c.update_time,
    cancel_version = coalesce(c.cancel_version, 0), cancel_actor = coalesce(c.cancel_actor, ''),
    review_reason = coalesce(c.review_reason, ''), review_kept = coalesce(c.review_kept, false)
FROM (SELECT unnest(@merchant_id::text[]) AS merchant_id, unnest(@id::uuid[]) AS id,
             unnest(@from_version::bigint[]) AS from_version, unnest(@version::bigint[]) AS version,
             unnest(@status::text[]) AS status, unnest(@charged::boolean[]) AS charged,
             unnest(@refundable::bigint[]) AS refundable, unnest(@update_time::timestamptz[]) AS update_time,
             unnest(@cancel_version::bigint[]) AS cancel_version, unnest(@cancel_actor::text[]) AS cancel_actor,
             unnest(@review_reason::text[]) AS review_reason, unnest(@review_kept::boolean[]) AS review_kept
      WHERE `+limitLockWaitSQL+` LIMIT cardinality(@id)) c
WHERE p.merchant_id = c.merchant_id AND p.id = c.id AND p.version = c.from_version AND `+onlySQL("p")+`
RETURNING p.id`, `
operation AS (
    UPDATE operations o
    SET state = c.state, attempt = c.attempt, points = c.points, settle_version = c.settle_version, settle_time = c.settle_time,
        transaction_id = c.transaction_id, approval_number = c.approval_number, receipt_url = c.receipt_url, approve_time = c.approve_time,
        failure_code = coalesce(c.failure_code, ''), failure_message = coalesce(c.failure_message, ''),
        gateway = coalesce(c.gateway, o.gateway), ledger = coalesce(c.ledger, o.ledger),
        method = c.method, card_brand = c.card_brand, card_last4 = c.card_last4,
        wait_until = c.wait_until, extra = c.extra,
        due_time = CASE WHEN c.state = 'OPEN' THEN least(`+afterPauseSQL("c.wait_until")+`, c.wait_until) ELSE o.due_time END
    FROM (SELECT unnest(@op_merchant_id::text[]) AS merchant_id, unnest(@op_payment_id::uuid[]) AS payment_id,
                 unnest(@op_id::uuid[]) AS id, unnest(@op_state::text[]) AS state,
                 unnest(@op_attempt::integer[]) AS attempt, unnest(@op_points::bigint[]) AS points,
                 unnest(@op_settle_version::bigint[]) AS settle_version, unnest(@op_settle_time::timestamptz[]) AS settle_time,
                 unnest(@op_transaction_id::text[]) AS transaction_id, unnest(@op_approval_number::text[]) AS approval_number,
                 unnest(@op_receipt_url::text[]) AS receipt_url, unnest(@op_approve_time::timestamptz[]) AS approve_time,
                 unnest(@op_failure_code::text[]) AS failure_code, unnest(@op_failure_message::text[]) AS failure_message,
                 unnest(@op_gateway::text[]) AS gateway, unnest(@op_ledger::text[]) AS ledger,
                 unnest(@op_method::text[]) AS method, unnest(@op_card_brand::text[]) AS card_brand,
                 unnest(@op_card_last4::text[]) AS card_last4, unnest(@op_wait_until::timestamptz[]) AS wait_until,
                 unnest(@op_extra::jsonb[]) AS extra, unnest(@op_lease::interval[]) AS lease, now()
          LIMIT cardinality(@op_id)) c
    WHERE o.merchant_id = c.merchant_id AND o.payment_id = c.payment_id AND o.id = c.id AND `+onlySQL("o")+`
      AND (c.payment_id IN (`+passedSQL+`)) IS TRUE
), event AS (
    INSERT INTO pending_events (merchant_id, payment_id, version, type, status, refund_id, amount, order_id, currency, actor, reason, create_time)
    SELECT merchant_id, payment_id, version, type, status, refund_id, amount, order_id, currency, actor, coalesce(reason, ''), create_time
    FROM (SELECT unnest(@event_merchant_id::text[]) AS merchant_id, unnest(@event_payment_id::uuid[]) AS payment_id,
                 unnest(@event_version::bigint[]) AS version, unnest(@event_type::text[]) AS type,
                 unnest(@event_status::text[]) AS status, unnest(@event_refund_id::uuid[]) AS refund_id,
                 unnest(@event_amount::bigint[]) AS amount, unnest(@event_order_id::text[]) AS order_id,
                 unnest(@event_currency::text[]) AS currency, unnest(@event_actor::text[]) AS actor,
                 unnest(@event_reason::text[]) AS reason, unnest(@event_create_time::timestamptz[]) AS create_time) e
    WHERE (payment_id IN (`+passedSQL+`)) IS TRUE
), credit AS (
    INSERT INTO points_outbox (merchant_id, reference, customer_id, points, trace, payment_id, order_id, actor, expire_time)
    SELECT merchant_id, reference, customer_id, points, coalesce(trace, ''), payment_id, order_id, actor, expire_time
    FROM (SELECT unnest(@credit_merchant_id::text[]) AS merchant_id, unnest(@credit_payment_id::uuid[]) AS payment_id,
                 unnest(@credit_reference::uuid[]) AS reference, unnest(@credit_customer_id::text[]) AS customer_id,
                 unnest(@credit_points::bigint[]) AS points, unnest(@credit_trace::text[]) AS trace,
                 unnest(@credit_order_id::text[]) AS order_id, unnest(@credit_actor::text[]) AS actor,
                 unnest(@credit_expire_time::timestamptz[]) AS expire_time) c
    WHERE (payment_id IN (`+passedSQL+`)) IS TRUE
)`)

// owned is something that belongs to a payment.
type owned[T any] struct {
	payment *payment.Payment
	item    *T
}

// saveChanges writes each change whose payment is still at its From version, and reports which.
func (s *Store) saveChanges(db *gorm.DB, items []*payment.Change, lockTimeout string) ([]bool, error) {
	// UPDATE … FROM applies one input to a row and drops the others in silence, so a second change
	// to a payment is left out, and reported as having lost.
	changes := make([]*payment.Change, 0, len(items))
	places := make(map[uuid.UUID]int, len(items))
	for i, change := range items {
		if _, twice := places[change.Payment.ID]; !twice {
			places[change.Payment.ID] = i
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(a, b *payment.Change) int { return bytes.Compare(a.Payment.ID[:], b.Payment.ID[:]) })

	values := paymentColumns(changes)
	values["only"] = s.only(changes[0].Payment.Merchant)
	for _, columns := range []args{s.operationColumns(changes), eventColumns(changes), creditColumns(changes)} {
		maps.Copy(values, columns)
	}
	saved := make([]bool, len(items))
	err := s.writeGuarded(db, saveChangesSQL, values, lockTimeout, func(scan scanner) (id uuid.UUID, _ error) {
		if err := scan(&id); err != nil {
			return id, err
		}
		saved[places[id]] = true
		return id, nil
	})
	return saved, err
}

func paymentColumns(rows []*payment.Change) args {
	type row = *payment.Change
	return args{
		"merchant_id":    database.Column(rows, func(c row) string { return c.Payment.Merchant }),
		"id":             database.Column(rows, func(c row) uuid.UUID { return c.Payment.ID }),
		"from_version":   database.Column(rows, func(c row) int64 { return c.From }),
		"version":        database.Column(rows, func(c row) int64 { return c.Payment.Version }),
		"status":         database.Column(rows, func(c row) string { return string(c.Payment.Status()) }),
		"charged":        database.Column(rows, func(c row) bool { return c.Payment.Charged() }),
		"refundable":     database.Column(rows, func(c row) int64 { return min(c.Payment.Refundable(), c.Payment.Amount) }),
		"update_time":    database.Column(rows, func(c row) time.Time { return c.Payment.UpdateTime }),
		"cancel_version": rareColumn(rows, func(c row) int64 { return c.Payment.CancelVersion }),
		"cancel_actor":   rareColumn(rows, func(c row) string { return c.Payment.CancelActor }),
		"review_reason":  rareColumn(rows, func(c row) string { return c.Payment.ReviewReason }),
		"review_kept":    rareColumn(rows, func(c row) bool { return c.Payment.ReviewKept }),
	}
}

func (s *Store) operationColumns(changes []*payment.Change) args {
	type row = owned[payment.Operation]
	rows := make([]row, 0, len(changes))
	for _, c := range changes {
		for _, id := range c.Touched {
			rows = append(rows, row{c.Payment, c.Payment.Operation(id)})
		}
	}
	return args{
		"op_merchant_id":     database.Column(rows, func(o row) string { return o.payment.Merchant }),
		"op_payment_id":      database.Column(rows, func(o row) uuid.UUID { return o.payment.ID }),
		"op_id":              database.Column(rows, func(o row) uuid.UUID { return o.item.ID }),
		"op_state":           database.Column(rows, func(o row) string { return string(o.item.State) }),
		"op_attempt":         database.Column(rows, func(o row) int32 { return o.item.Attempt }),
		"op_points":          database.Column(rows, func(o row) int64 { return o.item.Points }),
		"op_settle_version":  database.Column(rows, func(o row) int64 { return o.item.SettleVersion }),
		"op_settle_time":     database.Column(rows, func(o row) pgtype.Timestamptz { return nullTime(o.item.SettleTime) }),
		"op_transaction_id":  database.Column(rows, func(o row) string { return o.item.Receipt.TransactionID }),
		"op_approval_number": database.Column(rows, func(o row) string { return o.item.Receipt.ApprovalNumber }),
		"op_receipt_url":     database.Column(rows, func(o row) string { return o.item.Receipt.URL }),
		"op_approve_time":    database.Column(rows, func(o row) pgtype.Timestamptz { return nullTime(o.item.Receipt.Time) }),
		"op_failure_code":    rareColumn(rows, func(o row) string { return o.item.Failure.Code }),
		"op_failure_message": rareColumn(rows, func(o row) string { return o.item.Failure.Message }),
		"op_gateway":         rareColumn(rows, func(o row) pgtype.Text { return afterFailover(o.item, o.item.Gateway) }),
		"op_ledger":          rareColumn(rows, func(o row) pgtype.Text { return afterFailover(o.item, o.item.Ledger) }),
		"op_method":          database.Column(rows, func(o row) string { return o.item.Receipt.Details.Method }),
		"op_card_brand":      database.Column(rows, func(o row) string { return o.item.Receipt.Details.CardBrand }),
		"op_card_last4":      database.Column(rows, func(o row) string { return o.item.Receipt.Details.CardLast4 }),
		"op_wait_until":      rareColumn(rows, func(o row) pgtype.Timestamptz { return nullTime(o.item.Wait.Until) }),
		"op_extra":           rareColumn(rows, func(o row) pgtype.Text { return extraOf(o.item).mustEncode() }),
		"op_lease":           rareColumn(rows, func(o row) pgtype.Interval { return s.leaseIfOpen(o.payment, o.item) }),
	}
}

// afterFailover is NULL for an operation that is where it began, which leaves the column as it is.
func afterFailover(op *payment.Operation, text string) pgtype.Text {
	if len(op.Failovers) == 0 {
		return pgtype.Text{}
	}
	return pgtype.Text{String: text, Valid: true}
}

func (s *Store) leaseIfOpen(p *payment.Payment, op *payment.Operation) pgtype.Interval {
	if !op.Open() {
		return pgtype.Interval{}
	}
	return s.lease(p)
}

func eventColumns(changes []*payment.Change) args {
	type row = owned[payment.Event]
	rows := flatten(changes, func(c *payment.Change) []payment.Event { return c.Events })
	return args{
		"event_merchant_id": database.Column(rows, func(e row) string { return e.payment.Merchant }),
		"event_payment_id":  database.Column(rows, func(e row) uuid.UUID { return e.payment.ID }),
		"event_version":     database.Column(rows, func(e row) int64 { return e.item.Version }),
		"event_type":        database.Column(rows, func(e row) string { return string(e.item.Type) }),
		"event_status":      database.Column(rows, func(e row) string { return string(e.item.Status) }),
		"event_refund_id":   rareColumn(rows, func(e row) pgtype.UUID { return pgtype.UUID{Bytes: e.item.RefundID.UUID, Valid: e.item.RefundID.Valid} }),
		"event_amount":      database.Column(rows, func(e row) int64 { return e.item.Amount }),
		"event_order_id":    database.Column(rows, func(e row) string { return e.item.OrderID }),
		"event_currency":    database.Column(rows, func(e row) string { return e.item.Currency }),
		"event_actor":       database.Column(rows, func(e row) string { return e.item.Actor }),
		"event_reason":      rareColumn(rows, func(e row) string { return e.item.Reason }),
		"event_create_time": database.Column(rows, func(e row) time.Time { return e.item.CreateTime }),
	}
}

func creditColumns(changes []*payment.Change) args {
	type row = owned[payment.Credit]
	rows := flatten(changes, func(c *payment.Change) []payment.Credit { return c.Credits })
	return args{
		"credit_merchant_id": database.Column(rows, func(c row) string { return c.payment.Merchant }),
		"credit_payment_id":  database.Column(rows, func(c row) uuid.UUID { return c.payment.ID }),
		"credit_reference":   database.Column(rows, func(c row) uuid.UUID { return c.item.Reference }),
		"credit_customer_id": database.Column(rows, func(c row) string { return c.item.CustomerID }),
		"credit_points":      database.Column(rows, func(c row) int64 { return c.item.Points }),
		"credit_trace":       rareColumn(rows, func(c row) string { return c.item.Trace }),
		"credit_order_id":    database.Column(rows, func(c row) string { return c.item.OrderID }),
		"credit_actor":       database.Column(rows, func(c row) string { return c.item.Actor }),
		"credit_expire_time": rareColumn(rows, func(c row) pgtype.Timestamptz { return nullTime(c.item.ExpireTime) }),
	}
}

func flatten[T any](changes []*payment.Change, list func(*payment.Change) []T) []owned[T] {
	rows := make([]owned[T], 0, len(changes))
	for _, c := range changes {
		items := list(c)
		for i := range items {
			rows = append(rows, owned[T]{c.Payment, &items[i]})
		}
	}
	return rows
}
