package postgres

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/platform/fair"
	"github.com/payonce/payonce/services/payment/internal/batch"
)

const (
	// batchLockTimeout is how long a batch waits for one item's lock. It outlasts another replica's commit.
	batchLockTimeout = "50ms"
	// apartFor is how long a merchant stays out of the shared batch after one of its rows was found locked.
	apartFor = 30 * time.Second
)

var (
	// At 64 items a statement's fixed cost has become small. A larger batch holds so many of the callers
	// that the steps before and after it stand idle. Above 256 its latency grows large.
	sharedBatch = batch.Limits{Size: 64, MaxSize: 256, Timeout: callTimeout}
	// On Citus, where every batch is one merchant's, the fixed cost is many times higher.
	merchantBatch = batch.Limits{Size: 256, MaxSize: 256, Timeout: callTimeout}
)

// limitLockWaitSQL is a condition on a statement's input that is always true. It gives the statement
// the @lock_timeout, unless that is empty, with no round trip of its own.
const limitLockWaitSQL = `set_config('lock_timeout', coalesce(nullif(@lock_timeout::text, ''), current_setting('lock_timeout')), true) IS NOT NULL`

// batchStatement returns a result for each item. It waits for a lock no longer than lockTimeout,
// or if that is empty than any statement does.
type batchStatement[In, Out any] func(db *gorm.DB, items []In, lockTimeout string) ([]Out, error)

// batcher shares one set-based statement among concurrent callers, of all merchants while it can.
type batcher[In, Out any] struct {
	store     *Store
	statement batchStatement[In, Out]
	shared    *batch.Batcher[In, Out]
	lanes     perMerchant[*lane[In, Out]]
}

// lane is a merchant's own batch, which runs on its share of the connections.
type lane[In, Out any] struct {
	*batch.Batcher[In, Out]
	locked lastTime
}

func (l *lane[In, Out]) apart() bool { return l.locked.within(apartFor) }

// lastTime remembers when something last happened.
type lastTime struct{ at atomic.Pointer[time.Time] }

func (l *lastTime) note() { l.at.Store(new(time.Now())) }

func (l *lastTime) within(period time.Duration) bool {
	at := l.at.Load()
	return at != nil && time.Since(*at) < period
}

func newBatcher[In, Out any](s *Store, sizes prometheus.Observer, statement batchStatement[In, Out]) *batcher[In, Out] {
	run := func(db *gorm.DB, items []In) ([]Out, error) {
		sizes.Observe(float64(len(items)))
		return statement(db, items, batchLockTimeout)
	}
	b := &batcher[In, Out]{store: s, statement: statement}
	b.shared = batch.New(sharedBatch, func(ctx context.Context, items []In) ([]Out, error) {
		return run(s.db.WithContext(ctx), items)
	})
	b.lanes.create = func(merchant string) *lane[In, Out] {
		return &lane[In, Out]{Batcher: batch.New(merchantBatch, func(ctx context.Context, items []In) (results []Out, err error) {
			err = s.call(fair.For(ctx, merchant), func(db *gorm.DB) (err error) {
				results, err = run(db, items)
				return err
			})
			return results, err
		})}
	}
	return b
}

// do runs the item in the shared batch. If Postgres rejects that, for a lock, a deadlock or one bad
// item, it runs in its merchant's batch, and then alone. After any other error it may have committed.
// On Citus it begins in its merchant's batch.
func (b *batcher[In, Out]) do(ctx context.Context, merchant string, item In) (result Out, err error) {
	own := b.lanes.of(merchant)
	if !own.apart() && !b.store.distributed {
		if result, err = b.shared.Do(item); !database.RolledBack(err) {
			return result, storeError(err)
		}
	}
	if result, err = own.Do(item); !database.RolledBack(err) {
		return result, storeError(err)
	}
	if isLockTimeout(err) {
		own.locked.note()
	}
	err = b.store.call(fair.For(ctx, merchant), func(db *gorm.DB) error {
		results, err := b.statement(db, []In{item}, "")
		if err == nil {
			result = results[0]
		}
		return err
	})
	return result, err
}

func isLockTimeout(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "55P03"
}

// perMerchant makes something for each merchant on first use. The tokens file bounds their number.
type perMerchant[T any] struct {
	create func(merchant string) T
	made   sync.Map
}

func (p *perMerchant[T]) of(merchant string) T {
	value, found := p.made.Load(merchant)
	if !found {
		value, _ = p.made.LoadOrStore(merchant, p.create(merchant))
	}
	return value.(T)
}
