package postgres

import (
	"reflect"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
)

func nullID(id uuid.UUID) uuid.NullUUID { return uuid.NullUUID{UUID: id, Valid: id != uuid.Nil} }

func nullTime(t time.Time) pgtype.Timestamptz { return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()} }

// jsonText is NULL for nil. In its exec mode, pgx would send the bytes themselves as bytea.
func jsonText(encoded []byte) pgtype.Text {
	return pgtype.Text{String: string(encoded), Valid: encoded != nil}
}

func interval(d time.Duration) pgtype.Interval {
	return pgtype.Interval{Microseconds: d.Microseconds(), Valid: true}
}

// args gives each @name in a statement its value. A name that is missing or unused is an error.
type args = pgx.StrictNamedArgs

type scanner = func(into ...any) error

// query runs a statement and calls scan for each of its rows. Unlike GORM's Find it uses no
// reflection, which matters on the hot path, and holds one row at a time.
func query(db *gorm.DB, statement string, values pgx.QueryRewriter, scan func(scanner) error) error {
	rows, err := db.Statement.ConnPool.QueryContext(db.Statement.Context, statement, values)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

// collect runs a statement, and returns what read makes of each row.
func collect[T any](db *gorm.DB, statement string, values pgx.QueryRewriter, read func(scanner) (T, error)) (list []T, err error) {
	err = query(db, statement, values, func(scan scanner) error {
		item, err := read(scan)
		list = append(list, item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

func scanText(scan scanner) (text string, err error) {
	err = scan(&text)
	return text, err
}

// queryRow runs a statement that gives one row.
func queryRow(db *gorm.DB, statement string, values args, into ...any) error {
	return db.Statement.ConnPool.QueryRowContext(db.Statement.Context, statement, values).Scan(into...)
}

// exec runs a statement, and counts the rows that it changed.
func exec(db *gorm.DB, statement string, values pgx.QueryRewriter) (int64, error) {
	result, err := db.Statement.ConnPool.ExecContext(db.Statement.Context, statement, values)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// rareColumn is database.Column for a field that is nearly always zero. If it is zero in every row, the array
// is empty and unnest gives NULL for each: so a plain confirm does not pay to send it.
func rareColumn[Row, Value any](rows []Row, field func(Row) Value) pgtype.ArrayGetter {
	var value Value
	for _, row := range rows {
		if value = field(row); !reflect.ValueOf(&value).Elem().IsZero() {
			return database.Column(rows, field)
		}
	}
	return database.Array[Value](nil)
}
