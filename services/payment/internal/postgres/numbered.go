package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// numbered is a statement whose @names have been turned into $numbers beforehand. With args, pgx
// does that at every call, which is too dear for the two long statements of each confirm. Unlike pgx,
// number also takes an @ in a string or a comment for a parameter.
type numbered struct {
	sql   string
	names []string
}

var parameterName = regexp.MustCompile(`@\w+`)

func number(statement string) (n numbered) {
	n.sql = parameterName.ReplaceAllStringFunc(statement, func(found string) string {
		name := found[1:]
		if !slices.Contains(n.names, name) {
			n.names = append(n.names, name)
		}
		return "$" + strconv.Itoa(slices.Index(n.names, name)+1)
	})
	return n
}

func (n numbered) with(values args) pgx.QueryRewriter { return numberedArgs{n.names, values} }

type numberedArgs struct {
	names  []string
	values args
}

// RewriteQuery is as strict as that of args.
func (a numberedArgs) RewriteQuery(_ context.Context, _ *pgx.Conn, statement string, _ []any) (string, []any, error) {
	if len(a.values) != len(a.names) {
		return "", nil, fmt.Errorf("a statement with %d parameters was given %d values", len(a.names), len(a.values))
	}
	ordered := make([]any, len(a.names))
	for i, name := range a.names {
		var given bool
		if ordered[i], given = a.values[name]; !given {
			return "", nil, fmt.Errorf("a statement was given no value for @%s", name)
		}
	}
	return statement, ordered, nil
}
