package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/payonce/payonce/platform/telemetry"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

// The engine runs every kind of operation alike, by three rules:
//
//  1. An attempt is sent only by whoever saw the write that began it commit. So it is sent at most
//     once. In any doubt, it is resolved.
//  2. Only the gateway's final word settles an attempt. An error, a timeout or a timer never does.
//  3. That word is recorded only if the operation is still open and still on that attempt. So any
//     number of requests, webhooks and sweepers may race, and one of them wins.
//
// Leases keep them from doing the same work twice. Nothing depends on a lease being honoured. But a
// resolve may execute its attempt, so it follows the commit of a lease: that shows that the attempt
// has reached Postgres's standby too, even if its own commit was cut short.

const (
	// savePatience is how long a known outcome is held for a failing Postgres. After that the
	// gateway is asked again.
	savePatience = time.Second
	// maxSendsInARow covers a failover through every token of a saved card, and then a cancel. It
	// ends the loop if a gateway closes each attempt at once.
	maxSendsInARow = 12
)

// send sends an attempt that the caller has just committed, and acts on the answer.
func (s *Service) send(ctx context.Context, p *payment.Payment, id uuid.UUID) (*payment.Payment, error) {
	op := p.Next(id)
	outcome, err := s.runner(op.Gateway).Send(ctx, p, op)
	if err != nil {
		return p, err
	}
	return s.applyOutcome(ctx, p, op, outcome)
}

// sendStarted sends what a committed change began, if it began anything. A failure is left for a resolve.
func (s *Service) sendStarted(ctx context.Context, change *payment.Change) *payment.Payment {
	if change.Started == nil {
		return change.Payment
	}
	p, err := s.send(ctx, change.Payment, change.Started.ID)
	logUnknown(ctx, p, change.Started.ID, err)
	return p
}

// resolve asks the gateway about an open operation, and acts on the answer.
func (s *Service) resolve(ctx context.Context, p *payment.Payment, id uuid.UUID) (*payment.Payment, error) {
	op := p.Next(id)
	if op.Kind == payment.KindLapse {
		return s.inspect(ctx, p)
	}
	outcome, err := s.runner(op.Gateway).Resolve(ctx, p, op)
	if err != nil {
		return p, err
	}
	return s.applyOutcome(ctx, p, op, outcome)
}

// resolveNow is resolve, whoever has the lease.
func (s *Service) resolveNow(ctx context.Context, p *payment.Payment, id uuid.UUID) (*payment.Payment, error) {
	if _, err := s.store.Lease(ctx, p, id, true); err != nil {
		return p, err
	}
	return s.resolve(ctx, p, id)
}

// applyOutcome saves an outcome, and sends what that starts: the next attempt, or a cancel's next step.
// Like send and resolve, it returns the payment as last seen, even with an error.
func (s *Service) applyOutcome(ctx context.Context, p *payment.Payment, op *payment.Operation, outcome payment.Outcome) (*payment.Payment, error) {
	for sends := 0; ; sends++ {
		change, err := s.saveOutcome(ctx, p, op, outcome)
		if err != nil {
			return p, err
		}
		if p, op = change.Payment, change.Started; op == nil || sends == maxSendsInARow {
			return p, nil
		}
		if outcome, err = s.runner(op.Gateway).Send(ctx, p, op); err != nil {
			return p, err
		}
	}
}

// saveOutcome commits what an outcome changes. Repeating it is safe: if an earlier try committed
// after all, this one finds nothing to change, and so starts nothing.
func (s *Service) saveOutcome(ctx context.Context, p *payment.Payment, op *payment.Operation, outcome payment.Outcome) (*payment.Change, error) {
	terms := payment.Terms{Earning: s.gateways.Policy(p.Merchant).Earning, RefundPatience: s.config.RefundPatience}
	if outcome.AllowsFailover() && len(op.Input.SavedMethods) > 1 {
		terms.Fallback = s.fallback(ctx, p, op)
	}
	change := payment.NewChange(p, now())
	change.Apply(op.Current(), outcome, terms)
	if change.Empty() && !outcome.Verdict.Final() {
		return change, nil
	}
	// Nearly always a charge is approved or declined, and nobody has touched its payment since we
	// read it. That write can share a batch. One that depends on the time needs Postgres's clock.
	if op.Kind == payment.KindCharge && outcome.Verdict.Final() && !outcome.AllowsFailover() && !p.CancelRequested() && change.Started == nil {
		saved, err := s.store.Save(ctx, change)
		if saved {
			return change, nil
		}
		if err == nil {
			// The usual winner is a webhook with the same news, and a read shows that without a lock.
			var latest *payment.Payment
			if latest, err = s.store.PaymentByID(ctx, p.Merchant, p.ID); err == nil && latest.OpenAt(op.Current()) == nil {
				return payment.NewChange(latest, now()), nil
			}
		}
		logUnknown(ctx, p, op.ID, err)
	}
	return s.saveUnderLock(ctx, p, op, outcome, terms)
}

// saveUnderLock applies an outcome to the payment as it is now, and tries for a while if Postgres fails.
func (s *Service) saveUnderLock(ctx context.Context, p *payment.Payment, op *payment.Operation, outcome payment.Outcome, terms payment.Terms) (*payment.Change, error) {
	apply := func(c *payment.Change) error {
		c.Apply(op.Current(), outcome, terms)
		return nil
	}
	pauses := newBackoff(20*time.Millisecond, savePatience, time.Now().Add(savePatience))
	for {
		change, err := s.store.Update(ctx, p.Merchant, p.ID, apply)
		if err == nil {
			return change, nil
		}
		if !errors.Is(err, payment.ErrStore) || !pauses.wait() {
			return nil, fmt.Errorf("save that attempt %s was %s: %w", op.Current(), outcome.Verdict, err)
		}
	}
}

// logUnknown reports why an operation is still open. The operation's row is the retry.
func logUnknown(ctx context.Context, p *payment.Payment, id uuid.UUID, err error) {
	if err != nil {
		telemetry.Throttled(ctx, slog.LevelWarn, "an operation's outcome is not recorded yet", operationAttrs(p, id, slog.String("error", err.Error()))...)
	}
}

func operationAttrs(p *payment.Payment, id uuid.UUID, more ...slog.Attr) []slog.Attr {
	return append(more,
		slog.String("merchant", p.Merchant),
		slog.String("gateway", p.First().Gateway),
		slog.String("payment_id", p.ID.String()),
		slog.String("operation_id", p.Operation(id).Current().String()),
		slog.String("state", string(p.Operation(id).State)))
}
