package database

import (
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
)

// Array makes items one SQL parameter, as in unnest(?::text[]) or = ANY(?). GORM would expand
// a bare slice into a list. A nil slice is an empty array, and a nil item is NULL.
func Array[T any](items []T) pgtype.ArrayGetter {
	// pgx reads its own types in place. It would allocate for each of these, and take a UUID through its text form.
	switch items := any(items).(type) {
	case []string:
		return inPlace(items, func(text string) pgtype.Text { return pgtype.Text{String: text, Valid: true} })
	case []time.Time:
		return inPlace(items, func(at time.Time) pgtype.Timestamptz { return pgtype.Timestamptz{Time: at, Valid: true} })
	case []uuid.UUID:
		return inPlace(items, func(id uuid.UUID) pgtype.UUID { return pgtype.UUID{Bytes: id, Valid: true} })
	}
	return arrayOf(items)
}

func arrayOf[T any](items []T) pgtype.Array[T] {
	return pgtype.Array[T]{Elements: items, Dims: []pgtype.ArrayDimension{{Length: int32(len(items)), LowerBound: 1}}, Valid: true}
}

// pointers gives pgx the address of each element, which unlike its value needs no allocation.
type pointers[T any] struct{ pgtype.Array[T] }

func (p pointers[T]) Index(i int) any { return &p.Elements[i] }

// nameArrays is for the query modes in which pgx has only a value's Go type to go by.
func nameArrays(types *pgtype.Map) {
	types.RegisterDefaultPgType(pointers[pgtype.Text]{}, "_text")
	types.RegisterDefaultPgType(pointers[pgtype.Timestamptz]{}, "_timestamptz")
	types.RegisterDefaultPgType(pointers[pgtype.UUID]{}, "_uuid")
}

func inPlace[T, Own any](items []T, convert func(T) Own) pgtype.ArrayGetter {
	return pointers[Own]{arrayOf(mapped(items, convert))}
}

// Column makes one array parameter from a field of each row. Arrays that are unnested side by side
// in a select list are not first copied into a table, as each is in FROM.
func Column[Row, Value any](rows []Row, field func(Row) Value) pgtype.ArrayGetter {
	return Array(mapped(rows, field))
}

func mapped[Row, Value any](rows []Row, field func(Row) Value) []Value {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}
