package postgres

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/platform/fair"
)

// On plain Postgres a statement serves many merchants at once. On Citus it serves one, so that it
// runs on one worker, and a worker that is down stops no merchant of another.

// maxMerchantsAtOnce is how many connections one background job uses on Citus.
const maxMerchantsAtOnce = 4

// onlySQL limits a table to the merchant @only, unless that is NULL. It tells Citus which worker to ask.
func onlySQL(table string) string {
	return `(@only::text IS NULL OR ` + table + `.merchant_id = @only)`
}

// only is the value of @only for a statement that serves this merchant.
func (s *Store) only(merchant string) pgtype.Text {
	return pgtype.Text{String: merchant, Valid: s.distributed}
}

// forMerchants runs a statement for all these merchants, or on Citus for each. Beside an error it
// returns the results of those that did not fail.
func forMerchants[T any](ctx context.Context, s *Store, merchants []string, run func(db *gorm.DB, merchants []string) ([]T, error)) ([]T, error) {
	var mu sync.Mutex
	var all []T
	runFor := func(ctx context.Context, merchants []string) error {
		return s.call(ctx, func(db *gorm.DB) error {
			results, err := run(db, merchants)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				all = append(all, results...)
			}
			return err
		})
	}
	var calls errgroup.Group
	calls.SetLimit(maxMerchantsAtOnce)
	if s.distributed {
		for _, merchant := range merchants {
			calls.Go(func() error { return runFor(fair.For(ctx, merchant), []string{merchant}) })
		}
	} else if len(merchants) > 0 {
		calls.Go(func() error { return runFor(ctx, merchants) })
	}
	err := calls.Wait()
	return all, err
}

// search looks for work of any merchant, with @only NULL. On Citus that fails while any worker is
// down, so it then asks for each merchant of the others, and returns what it finds beside the error.
func search[T any](ctx context.Context, s *Store, run func(db *gorm.DB, only pgtype.Text) ([]T, error)) (found []T, err error) {
	err = s.call(ctx, func(db *gorm.DB) (err error) {
		found, err = run(db, pgtype.Text{})
		return err
	})
	if err == nil || !s.distributed {
		return found, err
	}
	merchants, listErr := s.Merchants(ctx)
	found, ownErr := forMerchants(ctx, s, merchants, func(db *gorm.DB, one []string) ([]T, error) { return run(db, s.only(one[0])) })
	return found, cmp.Or(listErr, ownErr)
}

// merchantsSQL steps from each merchant in the primary key of {table} to the next, so it costs one
// look-up for each, however many rows they have. It goes backwards, since a queue's live rows come
// after all that were deleted since its last vacuum.
const merchantsSQL = `
WITH RECURSIVE found (merchant_id) AS (
    (SELECT merchant_id FROM {table} ORDER BY merchant_id DESC LIMIT 1)
    UNION ALL
    SELECT (SELECT merchant_id FROM {table} WHERE merchant_id < found.merchant_id ORDER BY merchant_id DESC LIMIT 1)
    FROM found WHERE merchant_id IS NOT NULL
)
SELECT merchant_id FROM found WHERE merchant_id IS NOT NULL`

// Merchants returns the merchants that have payments. While a worker of Citus is down, it returns
// those of the others beside the error.
func (s *Store) Merchants(ctx context.Context) ([]string, error) {
	return s.merchantsIn(ctx, "payments")
}

// partialListLife spares the workers that are left while one is down. Each list costs every one of
// them a new session, and each poll would ask for one ten times a second.
const partialListLife = time.Second

// partialList is the merchants of the workers that answered, and the failure of the others.
type partialList struct {
	merchants []string
	err       error
	time      time.Time
}

func (s *Store) merchantsIn(ctx context.Context, table string) (merchants []string, err error) {
	if kept, found := s.partialLists.Load(table); found {
		if list := kept.(partialList); time.Since(list.time) < partialListLife {
			return slices.Clone(list.merchants), list.err
		}
	}
	err = s.call(ctx, func(db *gorm.DB) (err error) {
		merchants, err = database.Gather(db, table, merchantsSQL)
		return err
	})
	if err != nil && s.distributed && ctx.Err() == nil {
		s.partialLists.Store(table, partialList{slices.Clone(merchants), err, time.Now()})
	}
	return merchants, err
}
