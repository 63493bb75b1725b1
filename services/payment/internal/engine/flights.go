package engine

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/payonce/payonce/platform/fair"
	"github.com/payonce/payonce/platform/telemetry"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

// Cancels and webhooks store no keys. These namespaces only tell their flights apart.
const (
	rpcCancel payment.RPC = "cancel"
	rpcNotify payment.RPC = "operation"
)

// flights runs requests apart from their callers. Identical requests on this replica share one
// flight, and each merchant has a share of the places, so that its overload is refused at the door.
type flights struct {
	places  *fair.Pool
	ttl     func() time.Duration
	workers workerPool

	running sync.WaitGroup
	mu      sync.Mutex
	byID    map[flightID]*flight
	// joined counts the callers that wait on a flight which another caller began.
	joined int
}

type flightID struct {
	key         payment.Key
	fingerprint payment.Fingerprint
}

// flight is one request being worked on.
type flight struct {
	flightID
	// deadline is when the flight starts no further step.
	deadline time.Time
	// callers counts those who are waiting for the answer.
	callers   atomic.Int32
	paymentID atomic.Pointer[uuid.UUID]

	done   chan struct{}
	answer Answer
	err    error
}

type flightFunc func(context.Context, *flight) (Answer, error)

func newFlights(limit int, ttl func() time.Duration) *flights {
	return &flights{places: fair.NewPool(fair.SizeFor(limit)), ttl: ttl, workers: make(workerPool), byID: map[flightID]*flight{}}
}

// run begins work, or joins the flight that is doing it, and waits for a while for its answer.
func (fs *flights) run(ctx context.Context, key payment.Key, fingerprint payment.Fingerprint, work flightFunc) (Answer, error) {
	f, begun := fs.admit(flightID{key: key, fingerprint: fingerprint})
	if f == nil {
		return Answer{}, errOverloaded
	}
	f.callers.Add(1)
	defer f.callers.Add(-1)
	if begun {
		detached := fair.For(telemetry.Detach(ctx), key.Merchant) // A webhook's work is its merchant's too.
		fs.workers.do(func() { fs.execute(detached, f, work) })
	} else {
		defer fs.leave(key.Merchant)
	}

	// Half of the caller's time is left for the reply, and for asking again.
	patience := time.Until(f.deadline)
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-f.done:
		answer := f.answer
		if !begun {
			answer.Source = SourceMemory
		}
		return answer, f.err
	case <-timer.C:
		return Answer{}, processing(key.RPC, f.knownPaymentID())
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
}

// admit returns the flight for id and whether it is new, or nil if there is no room.
func (fs *flights) admit(id flightID) (*flight, bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if !fs.places.TryTake(id.key.Merchant, 1) {
		return nil, false
	}
	if f, ok := fs.byID[id]; ok {
		fs.joined++
		return f, false
	}
	f := &flight{flightID: id, deadline: time.Now().Add(fs.ttl()), done: make(chan struct{})}
	fs.byID[id] = f
	fs.running.Add(1)
	return f, true
}

func (fs *flights) leave(merchant string) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.joined--
	fs.places.Release(merchant, 1)
}

func (fs *flights) execute(ctx context.Context, f *flight, work flightFunc) {
	defer fs.running.Done()
	defer func() {
		fs.mu.Lock()
		delete(fs.byID, f.flightID)
		fs.places.Release(f.key.Merchant, 1)
		fs.mu.Unlock()
		close(f.done)
	}()
	defer recoverInto(&f.err)
	f.answer, f.err = work(ctx, f)
}

func (fs *flights) count() int {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return len(fs.byID) + fs.joined
}

// drain waits for the flights that are running. No other may begin afterwards.
func (fs *flights) drain(ctx context.Context) error {
	drained := make(chan struct{})
	go func() {
		fs.running.Wait()
		close(drained)
	}()
	select {
	case <-drained:
		close(fs.workers)
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%d requests are left for the sweeper: %w", fs.count(), ctx.Err())
	}
}

// setPaymentID notes the flight's payment, for the callers that stop waiting before it settles.
func (f *flight) setPaymentID(paymentID uuid.UUID) { f.paymentID.Store(&paymentID) }

func (f *flight) knownPaymentID() uuid.UUID {
	if id := f.paymentID.Load(); id != nil {
		return *id
	}
	return uuid.Nil
}
