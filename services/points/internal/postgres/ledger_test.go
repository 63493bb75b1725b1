package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/alias"
	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/platform/local"
	"github.com/payonce/payonce/platform/local/localtest"
	"github.com/payonce/payonce/services/points/internal/points"
	"github.com/payonce/payonce/services/points/internal/postgres"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("east", 9*60*60) // The driver gives times in the machine's zone.
	localtest.Main(m)
}

// patientLocks lets a test hold a lock for as long as a loaded machine needs.
const patientLocks = "&lock_timeout=0&idle_in_transaction_session_timeout=0"

func open(t testing.TB) *gorm.DB {
	t.Helper()
	return openAt(t, localtest.Database(t))
}

func openAt(t testing.TB, url string) *gorm.DB {
	t.Helper()
	migrations, err := postgres.Migrations()
	check(t, err)
	db, err := database.Open(t.Context(), database.Settings{URL: url + patientLocks}, migrations, nil)
	check(t, err)
	t.Cleanup(func() { check(t, database.Close(db)) })
	return db
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failure[Result any](_ Result, err error) error { return err }

func newCredit(customer string) points.Credit {
	key := points.Key{MerchantID: "shop", Reference: uuid.Must(uuid.NewV7()).String()}
	return points.Credit{Key: key, CustomerID: customer, Points: 10, Reason: "payment"}
}

// grow adds older entries, a fifth as many customers, and as many spends and customers with a lot.
func grow(t testing.TB, db *gorm.DB, first, last int) {
	t.Helper()
	check(t, db.Exec(fmt.Sprintf(`
		INSERT INTO entries (create_time, points, source, merchant_id, reference, customer_id, reason)
		SELECT now() - interval '1 day' + i * interval '1 ms', 10, 2, 'shop', lpad(i::text, 36, '0'), 'customer-' || i / 5, 'payment'
		FROM generate_series(%[1]d, %[2]d) i;
		INSERT INTO balances SELECT 50, 'shop', 'customer-' || i FROM generate_series(%[1]d / 5, %[2]d / 5) i ON CONFLICT DO NOTHING;
		INSERT INTO spends SELECT 'shop', i, '', 0, 'forestalled', 0, true FROM generate_series(%[1]d / 5, %[2]d / 5) i ON CONFLICT DO NOTHING;
		INSERT INTO balances SELECT 1, 'shop', 'saver-' || i, 1, '2100-01-01' FROM generate_series(%[1]d / 5, %[2]d / 5) i ON CONFLICT DO NOTHING;
		INSERT INTO lots SELECT '2100-01-01', now(), 1, 0, 2, 'shop', 'saver-' || i, i FROM generate_series(%[1]d / 5, %[2]d / 5) i ON CONFLICT DO NOTHING`,
		first, last)).Error)
}

// runEveryStatement asks for pages of two, so no call needs more than a few rows.
func runEveryStatement(t *testing.T, ledger *postgres.Ledger) {
	t.Helper()
	ctx, credit := t.Context(), newCredit("customer-1")
	spend := points.SpendRequest{Key: credit.Key, CustomerID: credit.CustomerID, Points: credit.Points}
	// A repeat of lasting points would fail its first statement, and with it the test's transaction.
	repeated := newCredit("customer-3")
	repeated.ExpireTime = inAYear()
	check(t, failure(ledger.Credit(ctx, points.SourcePayment, []points.Credit{credit})))
	check(t, failure(ledger.Credit(ctx, points.SourcePayment, []points.Credit{repeated, repeated})))
	check(t, failure(ledger.Spend(ctx, spend)))
	check(t, failure(ledger.Reverse(ctx, points.ReverseRequest{Key: spend.Key})))
	check(t, failure(ledger.Balance(ctx, "shop", "stranger")))
	runExpiryStatements(t, ledger)
	check(t, failure(ledger.Find(ctx, points.SourcePayment, []points.Key{credit.Key, newCredit("").Key})))
	for _, after := range []points.Position{{}, {CreateTime: time.Now().Add(-time.Hour), ID: 1 << 40}} {
		check(t, failure(ledger.History(ctx, "shop", "customer-2", after, 2)))
		for _, end := range []time.Time{{}, time.Now()} {
			check(t, failure(ledger.Scan(ctx, points.Selection{MerchantID: "shop", Source: points.SourcePayment, End: end}, after, 2)))
		}
	}
}

// runExpiryStatements leaves a new customer with a lot in each state, and a shortfall that came and went.
func runExpiryStatements(t *testing.T, ledger *postgres.Ledger) {
	t.Helper()
	ctx, customer := t.Context(), uuid.NewString()
	live, expired, back := newCredit(customer), newCredit(customer), newCredit(customer)
	live.ExpireTime, expired.ExpireTime = time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	back.Points, back.PaymentID = -10, live.Reference
	check(t, failure(ledger.Credit(ctx, points.SourcePayment, []points.Credit{live, expired})))
	check(t, failure(ledger.Expire(ctx)))
	check(t, failure(ledger.SpendForPayment(ctx, points.SpendRequest{Key: live.Key, CustomerID: customer, Points: 10})))
	check(t, failure(ledger.Credit(ctx, points.SourcePayment, []points.Credit{back})))
	check(t, failure(ledger.ReturnForPayment(ctx, points.ReturnRequest{Key: live.Key, PaymentID: live.Reference, Points: 10})))
	check(t, failure(ledger.Balance(ctx, "shop", customer)))
	check(t, failure(ledger.Erase(ctx, points.Erasure{MerchantID: "shop", CustomerID: customer, Alias: alias.New()})))
}

// openCounted returns a database in which counter works.
func openCounted(t *testing.T) *gorm.DB {
	t.Helper()
	db := open(t)
	check(t, db.Exec(`CREATE FUNCTION counter(name text, OUT total bigint) LANGUAGE plpgsql AS $$ BEGIN
		EXECUTE format('SELECT sum(pg_stat_get_xact_%s(oid)) FROM pg_class WHERE relnamespace = ''public''::regnamespace', name) INTO total;
	END $$`).Error)
	return db
}

// counter sums one of the current transaction's statistics over the ledger's tables and indexes.
// Reading one of the shop's rows makes Citus ask the shop's worker.
func counter(t *testing.T, tx *gorm.DB, name string) (sum int) {
	t.Helper()
	check(t, tx.Raw("SELECT counter(?) FROM balances WHERE merchant_id = 'shop' LIMIT 1", name).Scan(&sum).Error)
	return sum
}

// A connection keeps the plans that it made first, so what counts is the work that they do later.
func TestCallsReadFewRowsWheneverTheyWerePlanned(t *testing.T) {
	const stored, mostRows = 10_000, 200
	for name, prepare := range map[string]func(*testing.T, *gorm.DB){
		"empty":                     func(*testing.T, *gorm.DB) {},
		"empty and analyzed":        func(t *testing.T, db *gorm.DB) { check(t, db.Exec("VACUUM ANALYZE").Error) },
		"tiny and analyzed":         func(t *testing.T, db *gorm.DB) { grow(t, db, 0, 0); check(t, db.Exec("ANALYZE").Error) },
		"large and analyzed":        func(t *testing.T, db *gorm.DB) { grow(t, db, 0, stored); check(t, db.Exec("ANALYZE").Error) },
		"large, with no statistics": func(t *testing.T, db *gorm.DB) { grow(t, db, 0, stored) },
	} {
		t.Run(name, func(t *testing.T) {
			db := openCounted(t)
			if name == "tiny and analyzed" && database.Distributed(db) {
				t.Skip("a worker keeps no plan, and plans badly by one row's statistics until autovacuum next analyzes")
			}
			prepare(t, db)
			tx := db.Begin()
			defer tx.Rollback()
			ledger := postgres.NewLedger(tx, 10)
			runEveryStatement(t, ledger)
			grow(t, tx, stored+5, 2*stored)

			before := counter(t, tx, "tuples_returned")
			runEveryStatement(t, ledger)
			if read := counter(t, tx, "tuples_returned") - before; read == 0 || read > mostRows {
				t.Errorf("the calls read %d rows, want 1 to %d", read, mostRows)
			}
		})
	}
}

func TestABatchUpdatesEachBalanceOnceAndWithinItsPage(t *testing.T) {
	db := openCounted(t)
	grow(t, db, 0, 5000)
	tx := db.Begin()
	defer tx.Rollback()
	var credits []points.Credit
	for i := range 100 {
		credits = append(credits, newCredit(fmt.Sprint("customer-", i%20*50)))
	}
	check(t, failure(postgres.NewLedger(tx, 10).Credit(t.Context(), points.SourcePayment, credits)))
	if updated, hot := counter(t, tx, "tuples_updated"), counter(t, tx, "tuples_hot_updated"); updated != 20 || hot != 20 {
		t.Errorf("%d updates, %d of them HOT; want 20 of 20", updated, hot)
	}
}

func TestEntriesCannotBeChanged(t *testing.T) {
	db := open(t)
	grow(t, db, 0, 1)
	for _, statement := range []string{
		"UPDATE entries SET points = 1", "DELETE FROM entries", "TRUNCATE entries", "UPDATE entries SET customer_id = 'lee'",
		"UPDATE entries SET customer_id = '" + alias.New() + "', reason = 'another'",
	} {
		if err := db.Exec(statement).Error; err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s: got %v", statement, err)
		}
	}
}

// A batch that waits for one lock must not hold a later one, or the two writers here deadlock.
func TestABatchLocksInSortedOrder(t *testing.T) {
	for name, credit := range map[string]func(place string) points.Credit{
		"balances": newCredit,
		"references": func(place string) points.Credit {
			return points.Credit{Key: points.Key{MerchantID: "shop", Reference: place}, CustomerID: "kim", Points: 1}
		},
		"references of points that expire": func(place string) points.Credit {
			return points.Credit{Key: points.Key{MerchantID: "shop", Reference: place}, CustomerID: "kim", Points: 1, ExpireTime: inAYear()}
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, db := t.Context(), open(t)
			tx := db.Begin()
			defer tx.Rollback()
			rival := postgres.NewLedger(tx, 10)
			check(t, failure(rival.Credit(ctx, points.SourcePayment, []points.Credit{credit("a")})))

			descending := func() (credits []points.Credit) {
				for place := 'z'; place >= 'a'; place-- {
					credits = append(credits, credit(string(place)))
				}
				return credits
			}
			done := make(chan error, 1)
			go func() { done <- failure(postgres.NewLedger(db, 10).Credit(ctx, points.SourcePayment, descending())) }()
			sessions := "pg_stat_activity"
			if database.Distributed(db) {
				sessions = "citus_stat_activity"
			}
			check(t, local.Until(ctx, func(context.Context) error {
				var waiting int64
				check(t, db.Table(sessions).Where("datname = current_database() AND wait_event_type = 'Lock'").Count(&waiting).Error)
				if waiting == 0 && len(done) == 0 {
					return errors.New("the batch is not waiting yet")
				}
				return nil
			}))

			allButA := descending()[:25]
			check(t, failure(rival.Credit(ctx, points.SourcePayment, allButA)))
			check(t, tx.Commit().Error)
			check(t, <-done)
		})
	}
}
