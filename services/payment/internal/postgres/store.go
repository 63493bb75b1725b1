// Package postgres stores payments. Its unique indexes and conditional writes are what make each
// payment happen once.
//
// # Phrases that steer the planner
//
// A connection plans each statement once and keeps the plan. On a young table every plan costs
// about the same, and one that walks a whole merchant would then stay as the table grows. So some
// statements have phrases that change no result, only the plan. plans_test.go holds each to its effect.
//
//   - Connections have enable_seqscan off, so a statement uses an index if any can serve it.
//   - Every secondary index has a predicate, such as order_id <> ”. A statement repeats it to use
//     that index, and no other statement can.
//   - (condition) IS TRUE hides a condition from the indexes. Around IN (SELECT …) it also makes
//     Postgres hash the list once, where it might compare every pair.
//   - column + 0 hides the column's order from them.
//   - LIMIT cardinality(…) on an input makes Postgres expect one row, and so look each one up.
//   - A LIMIT or an ORDER BY inside a LATERAL keeps it a look-up for each outer row.
package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/platform/fair"
	"github.com/payonce/payonce/services/payment/internal/batch"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

const (
	// callTimeout is longer than the lock timeout, so that Postgres gives up first and says that it did.
	callTimeout = 4 * time.Second
	// reservedConnections are kept for the two batches, so that no backlog starves new confirms.
	reservedConnections = 2
	// MinConnections leaves one connection for everything else.
	MinConnections = reservedConnections + 1
)

//go:embed migrations/*.sql
var migrations embed.FS

// Config holds the durations that are measured on Postgres's clock.
type Config struct {
	// Lease is how long an attempt at a gateway belongs to its sender.
	Lease func(gateway string) time.Duration
	// ConfirmWindow is the longest that a charge goes on trying.
	ConfirmWindow time.Duration
}

// Store is the payment service's database.
type Store struct {
	config Config
	db     *gorm.DB
	// distributed is true on Citus. There, partialLists has a partialList for each table's name.
	distributed  bool
	partialLists sync.Map
	// connections are those that are not reserved, divided among the merchants.
	connections  *fair.Pool
	creates      *batcher[newPayment, bool]
	saves        *batcher[*payment.Change, bool]
	sequencers   perMerchant[*batch.Batcher[struct{}, struct{}]]
	paymentLocks paymentLocks
	scanStep     int
	commits      atomic.Uint64
	recorded     *prometheus.CounterVec
	waited       prometheus.Counter
	claimsFailed lastTime
}

// Open connects, migrates, and registers the store's metrics.
func Open(ctx context.Context, settings database.Settings, config Config, metrics prometheus.Registerer) (*Store, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	db, err := database.Open(ctx, settings, files, metrics)
	if err != nil {
		return nil, err
	}
	s := &Store{config: config, db: db, distributed: database.Distributed(db), connections: fair.NewPool(settings.MaxConnections - reservedConnections)}
	s.scanStep = scanStep
	s.sequencers.create, s.paymentLocks.byID = s.newSequencer, map[paymentID]*paymentLock{}
	sizes := newBatchSizes(metrics)
	s.creates = newBatcher(s, sizes.WithLabelValues("claim"), s.insertPayments)
	s.saves = newBatcher(s, sizes.WithLabelValues("outcome"), s.saveChanges)
	s.recorded, s.waited = newRecordedEvents(metrics), newWaitTime(metrics)
	metrics.MustRegister(backlogCollector{s})
	return s, nil
}

// Ping reports whether Postgres answers.
func (s *Store) Ping(ctx context.Context) error { return database.Ping(s.db)(ctx) }

// Close closes the pool.
func (s *Store) Close() error { return database.Close(s.db) }

// Now implements engine.Store.
func (s *Store) Now(ctx context.Context) (now time.Time, err error) {
	err = s.call(ctx, func(db *gorm.DB) error { return db.Raw(`SELECT now()`).Row().Scan(&now) })
	return now, err
}

// call runs everything but the shared batches, on the share of the connections that belongs to the
// context's owner. Waiting and working share callTimeout.
func (s *Store) call(ctx context.Context, use func(*gorm.DB) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	owner, start := fair.Owner(ctx), time.Now()
	err := s.connections.Take(ctx, owner, 1)
	s.waited.Add(time.Since(start).Seconds())
	if err != nil {
		return storeError(fmt.Errorf("wait for a connection: %w", err))
	}
	defer s.connections.Release(owner, 1)
	return storeError(use(s.db.WithContext(ctx)))
}

// withFreshPlans is call in a transaction whose statements are planned for their values and for today's tables.
func (s *Store) withFreshPlans(ctx context.Context, work func(tx *gorm.DB) error) error {
	return s.call(ctx, func(db *gorm.DB) error {
		return db.Transaction(func(tx *gorm.DB) error {
			if err := tx.Exec(`SET LOCAL plan_cache_mode = force_custom_plan`).Error; err != nil {
				return err
			}
			return work(tx)
		})
	})
}

// storeError marks a failure of Postgres. A refusal is an answer, and passes as it is.
func storeError(err error) error {
	if _, refused := errors.AsType[*payment.Error](err); refused || err == nil || errors.Is(err, payment.ErrStore) {
		return err
	}
	return fmt.Errorf("%w: %w", payment.ErrStore, err)
}
