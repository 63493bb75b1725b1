package postgres

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"gorm.io/gorm"
)

// A connection keeps the plan that it made first, so a plan that is cheap only while the tables
// are small would slow a young database to a crawl.
func TestHotStatementsAreIndexBoundAtEverySize(t *testing.T) {
	const byID = `payments_pkey on payments.*\n.*Index Cond: .*merchant_id = .* AND \(id = `
	const byPayment = `operations_pkey on operations.*\n.*Index Cond: .*\(payment_id = `
	const byRank = `operations_queue.*\n.*Index Cond: .*CASE .* END = .*due_time <= `
	const byCredit = `points_outbox_pkey on points_outbox o.*\n.*Index Cond: .*merchant_id = .* AND \(id = `
	const byRange = `.*\n.*Index Cond: .*merchant_id = .* AND \(id >= .* AND \(id <= `
	statements := []struct {
		name, sql string
		want      []string
	}{
		{"claim", insertPaymentsSQL.whole.sql, []string{`Arbiter Indexes: payments_payment_key\n`, `hashed SubPlan`}},
		{"careful claim", insertCarefullySQL.whole.sql, []string{`Index Cond: .*\(key = `, `hashed SubPlan`}},
		{"outcome", saveChangesSQL.whole.sql, []string{byID, byPayment, `hashed SubPlan`}},
		{"key", lookUpKeySQL, []string{`idempotency_keys_pkey.*\n.*Index Cond: .*\(key = `, `refusal_times_pkey.*\n.*Index Cond: .*\(key = `}},
		{"by id", withOperations(paymentByIDSQL), []string{byID, byPayment}},
		{"by operation", withOperations(paymentByOperationSQL), []string{byID, `operations_refund`, `operations_other`}},
		{"by order", withOperations(paymentByOrderSQL), []string{`Index Cond: .*\(order_id = `, byPayment}},
		{"by payment key", withOperations(paymentByPaymentKeySQL), []string{`Index Cond: .*\(payment_key = `, byPayment}},
		{"lease", leaseSQL, []string{byPayment}},
		{"due queues", dueQueuesSQL, []string{byRank}},
		{"due", leaseDueSQL, []string{byRank, byPayment}},
		{"overdue", overdueSQL, []string{byRank, byID}},
		{"queued merchants", strings.ReplaceAll(merchantsSQL, "{table}", "points_outbox"), []string{`Backward using points_outbox_pkey`}},
		{"lease credits", leaseCreditsSQL, []string{byCredit}},
		{"finish credits", finishCreditsSQL, []string{`points_outbox_pkey` + byRange, `hashed SubPlan`}},
		{"sequence", moveEventsSQL(lockedFeedsSQL, "NULL", sequenceBatch), []string{`pending_events_pkey` + byRange}},
		{"feed ends", feedEndsSQL, []string{`Backward using events_pkey`}},
		{"feed", feedSQL, []string{`events_pkey on events.*\n.*Index Cond: .*"position" > `, byID}},
		{"feed start", feedStartSQL, []string{`events_by_payment`}},
		{"timeline", timelineSQL, []string{`events_by_payment`, byID}},
		{"transactions", listTransactionsSQL, []string{`operations_approved`, byID, byPayment}},
		{"gateway records", gatewayRecordsSQL, []string{`operations_approved`, byID}},
		{"next sum step", nextSumStepSQL, []string{`events_pkey on events.*\n.*Index Cond: .*"position" > `, `Backward using events_pkey`}},
		{"add to sums", addToSumsSQL, []string{`events_pkey.*\n.*Index Cond: .*"position" > `, byPayment}},
		{"transactions by operation", transactionsByOperationSQL, []string{byPayment, `operations_refund`, `operations_other`, byID}},
		{"survey", surveyEndSQL, []string{`operations_approved on operations.*\n.*Index Cond: .*approve_time`}},
		{"uses", noteUsesSQL, []string{`operations_approved .*\n.*Index Cond: .*approve_time, id\) > .*approve_time, id\) <= `}},
		{"point records", pointRecordsSQL, []string{`operations_points`, byID}},
		{"returning points", withOperations(returningPointsSQL), []string{`operations_returning`, byID}},
		{"undelivered", undeliveredSQL, []string{`points_outbox_pkey`, `hashed SubPlan`}},
	}

	s, stored := open(t), 0
	if s.distributed {
		t.Skip("these are the statements' forms for many merchants, and a worker of Citus keeps no plan")
	}
	check := func(state string) {
		for _, statement := range statements {
			plan := genericPlan(t, s, statement.sql)
			for _, want := range statement.want {
				if !regexp.MustCompile(want).MatchString(plan) || strings.Contains(plan, "Seq Scan") {
					t.Errorf("with %d payments%s, the plan of %q lacks %s:\n%s", stored, state, statement.name, want, plan)
				}
			}
		}
	}
	for _, size := range []int{0, 25, 60, 300} {
		for ; stored < size; stored++ {
			_, err := s.Save(t.Context(), approval(create(t, s, fmt.Sprint(stored))))
			must(t, err)
		}
		if size > 0 {
			must(t, s.db.Exec(`ANALYZE`).Error)
		}
		check("")
	}
	for _, queue := range []string{"pending_events", "points_outbox"} {
		must(t, s.db.Exec(`DELETE FROM `+queue).Error)
		must(t, s.db.Exec(`VACUUM `+queue).Error)
	}
	check(" and queues that were vacuumed when empty")
}

func genericPlan(t *testing.T, s *Store, statement string) string {
	t.Helper()
	statement, _, err := pgx.NamedArgs{}.RewriteQuery(t.Context(), nil, statement, nil)
	must(t, err)
	var lines []string
	must(t, s.db.Connection(func(db *gorm.DB) error {
		db = db.Session(&gorm.Session{NewDB: true})
		var parameters int
		must(t, db.Exec(`SET payonce.locked_feeds = '{m}'`).Error)
		must(t, db.Exec(`PREPARE checked AS `+statement).Error)
		must(t, db.Raw(`SELECT cardinality(parameter_types) FROM pg_prepared_statements WHERE name = 'checked'`).Row().Scan(&parameters))
		execute := `EXPLAIN EXECUTE checked`
		if parameters > 0 {
			execute += ` (NULL` + strings.Repeat(", NULL", parameters-1) + `)`
		}
		must(t, db.Raw(execute).Find(&lines).Error)
		return db.Exec(`DEALLOCATE checked`).Error
	}))
	return strings.Join(lines, "\n")
}
