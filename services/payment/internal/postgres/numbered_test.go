package postgres

import (
	"slices"
	"testing"
)

func TestNumberedStatementsAreWhatPgxWouldSend(t *testing.T) {
	for _, write := range []guardedWrite{insertPaymentsSQL, insertCarefullySQL, saveChangesSQL} {
		values := args{}
		for _, name := range write.whole.names {
			values[name] = name
		}
		wantSQL, want, err := values.RewriteQuery(t.Context(), nil, joinGuarded(write.guard, write.rest), nil)
		if err != nil {
			t.Fatal(err)
		}
		gotSQL, got, err := write.whole.with(values).RewriteQuery(t.Context(), nil, write.whole.sql, nil)
		if err != nil || gotSQL != wantSQL || !slices.Equal(got, want) {
			t.Errorf("got %s with %v, %v\nwant %s with %v", gotSQL, got, err, wantSQL, want)
		}
	}
}

func TestANumberedStatementRefusesMissingAndUnusedValues(t *testing.T) {
	statement := number(`SELECT @a, @b, @a`)
	for _, values := range []args{{"a": 1}, {"a": 1, "c": 2}, {"a": 1, "b": 2, "c": 3}} {
		if _, _, err := statement.with(values).RewriteQuery(t.Context(), nil, statement.sql, nil); err == nil {
			t.Errorf("it took %v", values)
		}
	}
}
