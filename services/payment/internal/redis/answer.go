package redis

import "github.com/payonce/payonce/services/payment/internal/payment"

// These methods list what Redis may hold of an answer, and serve both to write it and to read it.
// An operation's Input and Wait are secret, and are not listed. Any change here needs a new tagAnswer.

func (c *codec) answer(k *payment.StoredKey) {
	c.bytes(k.Fingerprint[:])
	c.bytes(k.OperationID[:])
	optional(c, &k.Refusal, c.refusal)
	optional(c, &k.Payment, c.payment)
}

func (c *codec) refusal(e *payment.Error) {
	c.bytes(e.PaymentID[:])
	c.texts((*string)(&e.Reason), &e.Message, &e.DeclineCode, &e.Field)
	c.flag(&e.HoldEnded)
}

func (c *codec) payment(p *payment.Payment) {
	c.bytes(p.ID[:])
	c.texts(&p.Merchant, &p.IdempotencyKey, &p.PaymentKey, &p.OrderID, &p.CustomerID, &p.Currency, &p.CancelActor, &p.ReviewReason)
	c.dictionary(&p.Metadata)
	c.times(&p.ExpireTime, &p.CreateTime, &p.UpdateTime)
	c.flag(&p.ReviewKept)
	numbers(c, &p.Amount, &p.Version, &p.CancelVersion)
	list(c, &p.Operations, c.operation)
	list(c, &p.Adjustments, c.adjustment)
}

func (c *codec) operation(op *payment.Operation) {
	c.bytes(op.ID[:])
	c.texts((*string)(&op.Kind), (*string)(&op.Origin), &op.Reason, &op.Actor, &op.Gateway, &op.Ledger, &op.Trace)
	c.texts((*string)(&op.State), &op.Failure.Code, &op.Failure.Message)
	c.times(&op.CreateTime, &op.SettleTime)
	c.flag(&op.Failure.HoldEnded)
	c.receipt(&op.Receipt)
	numbers(c, &op.Amount, &op.Points, &op.Bonus, &op.PointsToReturn, &op.StartVersion, &op.SettleVersion)
	numbers(c, &op.Attempt)
	list(c, &op.Failovers, c.failover)
}

func (c *codec) receipt(r *payment.Receipt) {
	c.texts(&r.TransactionID, &r.ApprovalNumber, &r.URL, &r.Details.Method, &r.Details.CardBrand, &r.Details.CardLast4)
	c.times(&r.Time, &r.HoldEnd)
	numbers(c, &r.Details.Installments)
}

func (c *codec) failover(f *payment.Failover) {
	c.texts(&f.Gateway, &f.DeclineCode)
	numbers(c, &f.LastAttempt)
}

func (c *codec) adjustment(a *payment.Adjustment) {
	c.bytes(a.ID[:])
	c.texts((*string)(&a.Kind), &a.TransactionID)
	c.times(&a.Time)
	c.flag(&a.AfterClosing)
	numbers(c, &a.Amount, &a.Points, &a.Version)
}
