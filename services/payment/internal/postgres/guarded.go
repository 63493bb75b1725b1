package postgres

import (
	"maps"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
)

// passedSQL lists the payments that passed a write's guard.
const passedSQL = `SELECT id FROM passed`

// guardedWrite writes a batch of payments, and then what belongs to those that were written.
type guardedWrite struct {
	// guard inserts or updates payments, and returns a row with the id of each that passed.
	guard string
	// rest is a list of common table expressions, which each write only for passedSQL.
	rest string
	// whole is both as one statement.
	whole numbered
}

func newGuardedWrite(guard, rest string) guardedWrite {
	return guardedWrite{guard: guard, rest: rest, whole: number(joinGuarded(guard, rest))}
}

func joinGuarded(guard, rest string) string {
	return `WITH passed AS (` + guard + `), ` + rest + ` SELECT * FROM passed`
}

// writeGuarded writes all or nothing. It calls read for each row of the guard, and that returns the row's id.
func (s *Store) writeGuarded(db *gorm.DB, write guardedWrite, values args, lockTimeout string, read func(scanner) (uuid.UUID, error)) error {
	values["lock_timeout"] = lockTimeout
	if !s.distributed {
		_, err := collect(db, write.whole.sql, write.whole.with(values), read)
		return err
	}
	// In one statement, Citus would copy the guard's rows to every worker, and fail while any is down.
	return db.Transaction(func(tx *gorm.DB) error {
		if lockTimeout != "" { // Unlike set_config, this reaches the worker.
			if err := tx.Exec(`SET LOCAL lock_timeout = ` + literal(lockTimeout)).Error; err != nil {
				return err
			}
		}
		values := pgx.NamedArgs(maps.Clone(values)) // Each half uses only some.
		passed, err := collect(tx, write.guard, values, read)
		if err != nil || len(passed) == 0 {
			return err
		}
		values["passed"] = database.Array(passed)
		_, err = exec(tx, `WITH `+strings.ReplaceAll(write.rest, passedSQL, `SELECT unnest(@passed::uuid[])`)+` SELECT`, values)
		return err
	})
}
