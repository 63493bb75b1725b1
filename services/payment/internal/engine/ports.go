package engine

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/payonce/payonce/services/payment/internal/payment"
)

// Every method of these interfaces bounds its own time, so detached work can call them with a
// context that never ends.

// Store is Postgres, which decides everything. Its failures wrap ErrStore.
type Store interface {
	// Create stores a new payment under its confirm's key, and sets its expiry time by Postgres's
	// clock. It reports false, with nothing stored, if the key, the order or the payment key is
	// taken, or if the expiry time has passed.
	Create(ctx context.Context, p *payment.Payment, fingerprint payment.Fingerprint) (bool, error)
	// Save commits a change that adds no operation, without reading or locking first. It reports
	// false if the payment has changed meanwhile.
	Save(ctx context.Context, change *payment.Change) (bool, error)
	// Update locks a payment, lets decide change it, and commits the change unless decide fails.
	Update(ctx context.Context, merchant string, id uuid.UUID, decide func(*payment.Change) error) (*payment.Change, error)
	// Refuse stores a refusal under a key that is free, and reports whether it was.
	Refuse(ctx context.Context, key payment.Key, fingerprint payment.Fingerprint, refusal *payment.Error) (bool, error)

	// LookUpKey returns what is stored under a key, or ErrNotFound.
	LookUpKey(ctx context.Context, key payment.Key) (payment.StoredKey, error)
	// PaymentByOperation returns the payment that has an operation, or ErrNotFound.
	PaymentByOperation(ctx context.Context, merchant string, id uuid.UUID) (*payment.Payment, error)
	// PaymentByID returns a payment, or ErrNotFound.
	PaymentByID(ctx context.Context, merchant string, id uuid.UUID) (*payment.Payment, error)
	// PaymentByOrder returns the payment that holds an order, else the latest, or ErrNotFound.
	PaymentByOrder(ctx context.Context, merchant, orderID string) (*payment.Payment, error)
	// PaymentByPaymentKey is PaymentByOrder for a payment key.
	PaymentByPaymentKey(ctx context.Context, merchant, paymentKey string) (*payment.Payment, error)
	// PaymentsReturningPoints returns up to limit of a customer's payments whose points are on their way back.
	PaymentsReturningPoints(ctx context.Context, merchant, customerID string, limit int) ([]*payment.Payment, error)
	// Now reads Postgres's clock.
	Now(ctx context.Context) (time.Time, error)

	// Lease renews an open operation's lease if it has run out, or with force, and reports whether it did.
	Lease(ctx context.Context, p *payment.Payment, id uuid.UUID, force bool) (bool, error)
	// DueQueues returns those of some gateways' queues in which a lease has run out.
	DueQueues(ctx context.Context, gateways []string) ([]Queue, error)
	// LeaseDue renews up to limit of a queue's leases that have run out: first those of operations that
	// are newly unknown, then of those long unknown, and last of those that wait.
	LeaseDue(ctx context.Context, queue Queue, limit int) ([]Due, error)
	// Overdue returns, for each merchant, up to limit operations of any gateway that have been unknown
	// for age, and whose payments are not flagged.
	Overdue(ctx context.Context, age time.Duration, limit int) ([]Due, error)
}

// Queue is one merchant's open operations at one gateway.
type Queue struct{ Gateway, Merchant string }

// Due is an open operation that needs the sweeper.
type Due struct {
	Queue
	PaymentID   uuid.UUID
	OperationID uuid.UUID
}

// Cache is Redis, which answers first but decides nothing. It has no errors: one that cannot be
// reached has no answer and no marker.
type Cache interface {
	// Mark returns the key's answer, or else tries to mark the key as in flight for token, for at most ttl.
	Mark(ctx context.Context, key payment.Key, token uuid.UUID, ttl time.Duration) (payment.StoredKey, CacheState)
	// Put stores a committed answer, in place of any marker. It may return while the answer is on its way:
	// a retry that comes sooner finds the marker, and waits.
	Put(ctx context.Context, key payment.Key, answer payment.StoredKey)
	// Release removes the key's marker if it is token's.
	Release(ctx context.Context, key payment.Key, token uuid.UUID)
}

// CacheState is what the cache knows of a key.
type CacheState int

// What Cache.Mark can find.
const (
	// CacheMiss means go on to Postgres.
	CacheMiss CacheState = iota
	// CacheBusy means that another request has marked the key.
	CacheBusy
	// CacheHit means that what was returned is the key's final answer.
	CacheHit
)

// Gateways is the configuration in force. It may change between two calls.
type Gateways interface {
	// Policy returns a merchant's routes and rates.
	Policy(merchant string) payment.Policy
	// Gateway returns a gateway by name. One that is not configured is never reachable, and its
	// errors wrap ErrElsewhere.
	Gateway(name string) Gateway
	// Names lists the gateways that are configured, whether or not a route has them.
	Names() []string
	// LongestTimeout is the longest of their timeouts.
	LongestTimeout() time.Duration
}

// Runner executes operations: a gateway, or the points service. Any error means that the outcome is unknown.
type Runner interface {
	// Timeout is the longest that one call takes.
	Timeout() time.Duration
	// Reachable reports whether a call would be let through now.
	Reachable() bool
	// Available reports whether a merchant's new payments should be sent here now.
	Available(merchant string) bool
	// Send executes the operation's current attempt. It must be called at most once for each.
	Send(ctx context.Context, p *payment.Payment, op *payment.Operation) (payment.Outcome, error)
	// Resolve asks about the current attempt. It may close the attempt, or execute it.
	Resolve(ctx context.Context, p *payment.Payment, op *payment.Operation) (payment.Outcome, error)
}

// Points takes the points that a payment spends, and gives them back.
type Points interface {
	// Timeout is the longest that one call takes.
	Timeout() time.Duration
	// Run executes a spend or a return, once however often it is called.
	Run(ctx context.Context, p *payment.Payment, op *payment.Operation) (payment.Outcome, error)
	// CheckSpendable returns nil if the service answers, and says that it can do that.
	CheckSpendable(ctx context.Context) error
}

// Gateway moves the money.
type Gateway interface {
	Runner
	// Describe says what the gateway can do for a merchant. It seldom has to ask.
	Describe(ctx context.Context, merchant string) (payment.Description, error)
	// Inspect asks what has happened since the payment's first operation settled.
	Inspect(ctx context.Context, p *payment.Payment) (payment.News, error)
}

// ErrElsewhere means that a payment's money is at a gateway or in a ledger that this replica does
// not reach. Asking again will not help, so a person is told.
var ErrElsewhere = errors.New("the payment belongs elsewhere")
