package postgres

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/platform/local/localtest"
	"github.com/payonce/payonce/services/payment/internal/engine"
	"github.com/payonce/payonce/services/payment/internal/payment"
	"github.com/payonce/payonce/services/payment/internal/reconcile"
)

func TestMain(m *testing.M) { localtest.Main(m) }

func OpenAt(t testing.TB, url string, lease time.Duration) *Store {
	t.Helper()
	s, err := Open(t.Context(), database.Settings{URL: url, MaxConnections: 6}, Config{Lease: func(string) time.Duration { return lease }, ConfirmWindow: time.Hour}, prometheus.NewRegistry())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func open(t testing.TB) *Store { return OpenAt(t, localtest.Database(t), time.Hour) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func claim(key, order, paymentKey string) *payment.Payment {
	return payment.New(payment.ConfirmRequest{
		Merchant: "m", IdempotencyKey: key, OrderID: order, PaymentKey: paymentKey, CustomerID: "c", Amount: 100, Currency: "KRW",
	}, payment.Target{Gateway: "g"}, time.Now().Truncate(time.Microsecond))
}

func create(t *testing.T, s *Store, name string) *payment.Payment {
	t.Helper()
	p := claim(name, name, name)
	if created, err := s.Create(t.Context(), p, payment.Fingerprint{1}); err != nil || !created {
		t.Fatalf("create %s: %t, %v", name, created, err)
	}
	return p
}

func approval(p *payment.Payment) *payment.Change {
	c := payment.NewChange(p, time.Now())
	c.Apply(p.First().Current(), payment.Outcome{Verdict: payment.VerdictApproved, Receipt: payment.Receipt{TransactionID: "t", Time: time.Now()}},
		payment.Terms{Earning: payment.Earning{Rates: payment.EarnRates{"KRW": 1e9}}})
	return c
}

func count(t *testing.T, s *Store, table string) (rows int64) {
	t.Helper()
	must(t, s.db.Table(table).Count(&rows).Error)
	return rows
}

func TestOneBatchAdmitsOneClaimForEachKeyOrderAndPaymentKey(t *testing.T) {
	s := open(t)
	expired := claim("k6", "o6", "p6")
	expired.ExpireTime = time.Now().Add(-time.Hour)
	var batch []newPayment
	for _, p := range []*payment.Payment{
		claim("k1", "o1", "p1"), claim("k1", "o2", "p2"), claim("k3", "o1", "p3"), claim("k4", "o4", "p1"), claim("k5", "o5", "p5"), expired,
	} {
		batch = append(batch, newPayment{Payment: p})
	}
	created, err := s.insertPayments(s.db, batch, "")
	must(t, err)
	if want := []bool{true, false, false, false, true, false}; !slices.Equal(created, want) {
		t.Errorf("created %v, want %v", created, want)
	}
	if keys, operations := count(t, s, "idempotency_keys"), count(t, s, "operations"); keys != 2 || operations != 2 {
		t.Errorf("%d keys and %d operations are stored, want 2 of each", keys, operations)
	}
}

func TestATakenKeyOrHeldOrderFailsNoOtherClaimAndOneStatementAtMost(t *testing.T) {
	for name, refused := range map[string]*payment.Payment{"key": claim("old", "a", "shared"), "order": claim("k", "old", "shared")} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			create(t, s, "old")
			insert := func(want []bool, payments ...*payment.Payment) {
				t.Helper()
				var batch []newPayment
				for _, p := range payments {
					batch = append(batch, newPayment{Payment: p})
				}
				if created, err := s.insertPayments(s.db, batch, ""); err != nil || !slices.Equal(created, want) {
					t.Fatalf("created %v, %v; want %v", created, err, want)
				}
			}

			insert([]bool{false, false, true}, claim("old", "old", "old"), claim("reused", "another", "old"), claim("x", "x", "x"))
			if s.claimsFailed.within(carefulFor) {
				t.Error("a held payment key failed the statement, so Postgres has logged it")
			}
			// The refused claim sorts first, so the first statement gives it the other's payment key.
			insert([]bool{false, true}, refused, claim("y", "y", "shared"))
			failedAt := s.claimsFailed.at.Load()
			refused.PaymentKey = "free"
			insert([]bool{false, true}, refused, claim("z", "z", "z"))
			if failedAt == nil && !s.distributed || s.claimsFailed.at.Load() != failedAt {
				t.Errorf("statements failed at %v and at %v, want once", failedAt, s.claimsFailed.at.Load())
			}
			for _, table := range []string{"payments", "idempotency_keys", "operations"} {
				if rows := count(t, s, table); rows != 4 {
					t.Errorf("%s has %d rows, want 4", table, rows)
				}
			}
		})
	}
}

func TestTheRetryOfASavedCardIsSkippedAndFailsNoOtherClaim(t *testing.T) {
	s := open(t)
	for i, want := range [][]bool{{true, true}, {false, true}} {
		batch := []newPayment{{Payment: claim("retried", "retried", "")}, {Payment: claim(fmt.Sprint(i), fmt.Sprint(i), "")}}
		if created, err := s.insertPayments(s.db, batch, ""); err != nil || !slices.Equal(created, want) {
			t.Errorf("created %v, %v; want %v", created, err, want)
		}
	}
}

func TestARetryWhoseKeyIsBeingChangedDoesNotSetItsMerchantApart(t *testing.T) {
	s := open(t)
	create(t, s, "old")
	erasure := s.db.Begin()
	defer erasure.Rollback()
	must(t, erasure.Exec(`UPDATE idempotency_keys SET fingerprint = '' WHERE merchant_id = 'm'`).Error)

	created, err := s.Create(t.Context(), claim("old", "free", "free"), payment.Fingerprint{1})
	if apart := s.creates.lanes.of("m").apart(); created || err != nil || apart {
		t.Errorf("created: %t, %v; the merchant is set apart: %t", created, err, apart)
	}
}

func TestJSONIsStoredWholeInEveryQueryModeThatAPoolerMayNeed(t *testing.T) {
	for _, mode := range []string{"cache_statement", "cache_describe", "exec"} {
		s := OpenAt(t, localtest.Database(t)+"&default_query_exec_mode="+mode, time.Hour)
		p := claim("k", "o", "p")
		p.Metadata, p.First().Bonus = map[string]string{"note": `"값"\`}, 7
		_, err := s.Create(t.Context(), p, payment.Fingerprint{1})
		must(t, err)
		_, err = s.Save(t.Context(), approval(p))
		must(t, err)
		got, err := s.PaymentByID(t.Context(), p.Merchant, p.ID)
		must(t, err)
		if got.Metadata["note"] != p.Metadata["note"] || got.First().Bonus != 7 || !got.Charged() {
			t.Errorf("%s stored %+v", mode, got)
		}
	}
}

func TestReplicasThatRaceForAKeyStoreOnePayment(t *testing.T) {
	url := localtest.Database(t)
	replicas := []*Store{OpenAt(t, url, time.Hour), OpenAt(t, url, time.Hour)}
	const keys = 50
	var winners atomic.Int64
	var racers sync.WaitGroup
	for i := range 4 * keys {
		racers.Go(func() {
			created, err := replicas[i%2].Create(t.Context(), claim(fmt.Sprint(i/4), fmt.Sprint(i), fmt.Sprint(i)), payment.Fingerprint{1})
			if created {
				winners.Add(1)
			}
			if err != nil && !errors.Is(err, payment.ErrStore) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if stored := count(t, replicas[0], "payments"); winners.Load() == 0 || winners.Load() > stored || stored != count(t, replicas[0], "idempotency_keys") || stored > keys {
		t.Errorf("%d claims won and %d payments are stored, for %d keys", winners.Load(), stored, keys)
	}
}

func TestAnItemThatPostgresRejectsFailsAlone(t *testing.T) {
	s := open(t)
	var callers sync.WaitGroup
	for i := range 60 {
		callers.Go(func() {
			p, poisoned := claim(fmt.Sprint(i), fmt.Sprint(i), fmt.Sprint(i)), i%10 == 9
			if poisoned {
				p.CustomerID = "\x00"
			}
			if created, err := s.Create(t.Context(), p, payment.Fingerprint{1}); created == poisoned || (err != nil) != poisoned {
				t.Errorf("item %d: %t, %v", i, created, err)
			}
		})
	}
	callers.Wait()
}

func TestAStaleChangeWritesNothing(t *testing.T) {
	s := open(t)
	twice, stale := create(t, s, "twice"), create(t, s, "stale")
	_, err := s.Update(t.Context(), "m", stale.ID, func(c *payment.Change) error { return c.Cancel(payment.CancelRequest{Actor: "clerk"}, 0) })
	must(t, err)

	saved, err := s.saveChanges(s.db, []*payment.Change{approval(twice), approval(stale), approval(twice)}, "")
	must(t, err)
	if want := []bool{true, false, false}; !slices.Equal(saved, want) {
		t.Errorf("saved %v, want %v", saved, want)
	}
	if events, credits := count(t, s, "pending_events"), count(t, s, "points_outbox"); events != 2 || credits != 1 {
		t.Errorf("%d events and %d credits, want 2 and 1", events, credits)
	}
	if p, err := s.PaymentByID(t.Context(), "m", stale.ID); err != nil || !p.First().Open() {
		t.Errorf("the stale change reached its operation: %+v, %v", p, err)
	}
}

func TestALeaseHasOneHolderUntilItRunsOut(t *testing.T) {
	url := localtest.Database(t)
	sweeper := OpenAt(t, url, time.Hour)
	fresh, overdue := create(t, sweeper, "fresh"), create(t, OpenAt(t, url, 0), "overdue")

	if due, err := sweeper.LeaseDue(t.Context(), engine.Queue{Gateway: "another gateway", Merchant: "m"}, 10); err != nil || len(due) != 0 {
		t.Errorf("another gateway's sweeper took %v, %v", due, err)
	}
	if due, err := sweeper.LeaseDue(t.Context(), engine.Queue{Gateway: "g", Merchant: "m"}, 10); err != nil || len(due) != 1 || due[0].OperationID != overdue.ID {
		t.Errorf("the sweeper took %v, %v; want only the overdue charge", due, err)
	}
	for _, p := range []*payment.Payment{fresh, overdue} {
		if leased, err := sweeper.Lease(t.Context(), p, p.ID, false); err != nil || leased {
			t.Errorf("%s was leased twice: %v", p.OrderID, err)
		}
	}
}

func TestTheFeedShowsAnEventThatCommitsLate(t *testing.T) {
	s := open(t)
	slow, quick := create(t, s, "slow"), create(t, s, "quick")
	read := func(after int64) []payment.Event {
		_, err := s.SequenceEvents(t.Context())
		must(t, err)
		events, err := s.ListEvents(t.Context(), "m", uuid.Nil, after, 10)
		must(t, err)
		return events
	}

	tx := s.db.Begin()
	must(t, tx.Exec(`SET LOCAL idle_in_transaction_session_timeout = 0`).Error)
	_, err := s.saveChanges(tx, []*payment.Change{approval(slow)}, "")
	must(t, err)
	_, err = s.Save(t.Context(), approval(quick))
	must(t, err)
	first := read(0)
	must(t, tx.Commit().Error)

	if len(first) != 1 || first[0].PaymentID != quick.ID {
		t.Fatalf("the first read gave %+v", first)
	}
	if second := read(first[0].Position); len(second) != 1 || second[0].PaymentID != slow.ID || second[0].Position != 2 {
		t.Errorf("the second read gave %+v", second)
	}
}

func TestARefusedCreditIsParkedAndBlocksNoOther(t *testing.T) {
	s := open(t)
	for _, name := range []string{"a", "b"} {
		_, err := s.Save(t.Context(), approval(create(t, s, name)))
		must(t, err)
	}
	credits, _, err := s.LeaseCredits(t.Context(), nil, 10, time.Hour)
	must(t, err)
	if again, _, err := s.LeaseCredits(t.Context(), nil, 10, time.Hour); err != nil || len(credits) != 2 || len(again) != 0 {
		t.Fatalf("leased %d credits and then %d, %v; want 2 and 0", len(credits), len(again), err)
	}
	credits[0].Refusal = "BALANCE_OVERFLOW"
	must(t, s.FinishCredits(t.Context(), credits))

	parked, err := s.ListParkedCredits(t.Context(), "m", uuid.Nil, 10)
	if err != nil || len(parked) != 1 || parked[0].Reference != credits[0].Reference || parked[0].Points != 100 || count(t, s, "points_outbox") != 0 {
		t.Fatalf("parked %+v, %v", parked, err)
	}
	for merchant, want := range map[string]int64{"another": 0, "m": 1} {
		if retried, err := s.RetryParkedCredits(t.Context(), merchant); err != nil || retried != want {
			t.Errorf("%s retried %d, %v; want %d", merchant, retried, err, want)
		}
	}
	if queued, _, err := s.LeaseCredits(t.Context(), nil, 10, time.Hour); err != nil || len(queued) != 1 || queued[0].Credit != credits[0].Credit {
		t.Errorf("the outbox holds %+v, %v", queued, err)
	}
}

func TestFinishingCreditsLeavesThoseThatLieAmongThem(t *testing.T) {
	s := open(t)
	for _, name := range []string{"1", "2", "3", "4"} {
		pay(t, s, "m", name)
	}
	credits, _, err := s.LeaseCredits(t.Context(), nil, 10, time.Hour)
	must(t, err)
	late := credits[1] // As if it had committed after the others were leased.
	credits[2].Refusal = "no"
	must(t, s.FinishCredits(t.Context(), []engine.QueuedCredit{credits[3], credits[0], credits[2]}))

	if left, _, err := s.LeaseCredits(t.Context(), nil, 10, time.Hour); err != nil || len(left) != 1 || left[0].Credit != late.Credit {
		t.Errorf("the outbox holds %+v, %v; want %+v", left, err, late)
	}
	if parked, err := s.ListParkedCredits(t.Context(), "m", uuid.Nil, 10); err != nil || len(parked) != 1 || parked[0].Reference != credits[2].Reference {
		t.Errorf("parked %+v, %v; want %+v", parked, err, credits[2])
	}
}

func TestOneReplicaAtATimeHasTheReconciliationTurn(t *testing.T) {
	s, a, b := open(t), uuid.New(), uuid.New()
	cursor := reconcile.Cursor{Merchant: create(t, s, "1").Merchant}
	lease := func(holder uuid.UUID, every time.Duration) (time.Time, bool) {
		until, leased, err := s.LeaseCursor(t.Context(), cursor, holder, every, time.Hour)
		must(t, err)
		return until, leased
	}
	must(t, s.EnrollMerchants(t.Context()))
	_, first := lease(a, 0)
	_, rival := lease(b, 0)
	_, renewed := lease(a, 0)
	end := time.Now().Truncate(time.Second)
	must(t, s.FinishCursor(t.Context(), cursor, a, end))
	_, early := lease(b, time.Hour)
	until, next := lease(b, 0)
	if !first || rival || !renewed || early || !next || !until.Equal(end) {
		t.Errorf("first %t, rival %t, renewed %t, early %t, next %t from %s", first, rival, renewed, early, next, until)
	}
}

func TestAnExtraSentAloneIsAnObjectOrNull(t *testing.T) {
	s := open(t)
	for want, sent := range map[string]extra{`{"after_closing": true}`: {AfterClosing: true}, "none": {}} {
		var got string
		must(t, queryRow(s.db, `SELECT coalesce(@extra::jsonb::text, 'none')`, args{"extra": sent.mustEncode()}, &got))
		if got != want {
			t.Errorf("Postgres got %s, want %s", got, want)
		}
	}
}
