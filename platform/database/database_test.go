package database_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/prometheus/client_golang/prometheus"
	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/platform/local/localtest"
)

func TestMain(m *testing.M) { localtest.Main(m) }

const createItems = "CREATE TABLE items (id int PRIMARY KEY);"

// migrations numbers its arguments from 1.
func migrations(steps ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, step := range steps {
		files[fmt.Sprintf("%04d_step.sql", i+1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + step + "\n")}
	}
	return files
}

func tryOpen(t *testing.T, url string, steps ...string) (*gorm.DB, error) {
	db, err := database.Open(t.Context(), database.Settings{URL: url}, migrations(append([]string{createItems}, steps...)...), nil)
	if err == nil {
		t.Cleanup(func() { must(t, database.Close(db)) })
	}
	return db, err
}

func open(t *testing.T, url string, steps ...string) *gorm.DB {
	t.Helper()
	db, err := tryOpen(t, url, steps...)
	must(t, err)
	return db
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func query[T any](t *testing.T, db *gorm.DB, sql string, args ...any) (value T) {
	t.Helper()
	must(t, db.Raw(sql, args...).Row().Scan(&value))
	return value
}

func edit(t *testing.T, raw string, change func(*url.URL)) string {
	t.Helper()
	parsed, err := url.Parse(raw)
	must(t, err)
	change(parsed)
	return parsed.String()
}

func withParameters(t *testing.T, raw, parameters string) string {
	return edit(t, raw, func(u *url.URL) { u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+parameters, "&") })
}

func TestSessionsGetDefaultsUnlessTheURLSetsThem(t *testing.T) {
	t.Parallel()
	db := open(t, withParameters(t, localtest.Database(t), "jit=on&options=-c%20enable_seqscan%3Don"))
	plain := open(t, localtest.Database(t))
	for name, want := range map[string][2]string{
		"jit": {"off", "on"}, "enable_seqscan": {"off", "on"}, "lock_timeout": {"2s", "2s"},
		"idle_in_transaction_session_timeout": {"5s", "5s"}, "synchronous_commit": {"on", "on"},
		"plan_cache_mode": {"force_generic_plan", "force_generic_plan"},
	} {
		if got := [2]string{query[string](t, plain, "SHOW "+name), query[string](t, db, "SHOW "+name)}; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestPoolIsBoundedAndMeasured(t *testing.T) {
	t.Parallel()
	registry := prometheus.NewRegistry()
	db, err := database.Open(t.Context(), database.Settings{URL: localtest.Database(t), MaxConnections: 1}, migrations(createItems), registry)
	must(t, err)
	families, err := registry.Gather()
	must(t, err)
	gauges := map[string]float64{}
	for _, family := range families {
		gauges[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue()
	}
	if gauges["go_sql_max_open_connections"] != 1 {
		t.Errorf("got %v", gauges)
	}
	must(t, errors.Join(database.Ping(db)(t.Context()), database.Close(db)))
	if database.Ping(db)(t.Context()) == nil {
		t.Error("a closed database is ready")
	}
}

func TestArrayIsOneParameter(t *testing.T) {
	t.Parallel()
	type status string
	id, noon := uuid.UUID{15: 1}, time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	url := withParameters(t, localtest.Database(t), "timezone=UTC")
	// cache_describe is the mode for PgBouncer.
	for _, mode := range []string{"cache_statement", "cache_describe"} {
		db := open(t, withParameters(t, url, "default_query_exec_mode="+mode))
		for _, c := range []struct {
			kind  string
			array pgtype.ArrayGetter
			want  string
		}{
			{"text", database.Array([]string{"", "NULL", `a,"b"}\`, "주문"}), `["","NULL","a,\"b\"}\\","주문"]`},
			{"text", database.Array([]string(nil)), `[]`},
			{"text", database.Array([]status{"paid"}), `["paid"]`},
			{"text", database.Array([]*string{nil, new("a")}), `[null,"a"]`},
			{"jsonb", database.Array([]string{`{"a":1}`}), `[{"a": 1}]`},
			{"bigint", database.Array([]int64{1e15, -1}), `[1000000000000000,-1]`},
			{"bigint", database.Array([]pgtype.Int8{{}, {Int64: 1, Valid: true}}), `[null,1]`},
			{"int", database.Array([]int32{1}), `[1]`},
			{"bool", database.Array([]bool{true, false}), `[true,false]`},
			{"timestamptz", database.Array([]time.Time{noon}), `["2026-01-02T12:00:00+00:00"]`},
			{"timestamptz", database.Array([]*time.Time{nil, &noon}), `[null,"2026-01-02T12:00:00+00:00"]`},
			{"uuid", database.Array([]uuid.UUID{id}), `["` + id.String() + `"]`},
			{"uuid", database.Array([]*uuid.UUID{nil, &id}), `[null,"` + id.String() + `"]`},
			{"bytea", database.Array([][]byte{{0, 255}, {}, nil}), `["\\x00ff","\\x",null]`},
		} {
			if diff := cmp.Diff(c.want, query[string](t, db, "SELECT to_json(?::"+c.kind+"[])::text", c.array)); diff != "" {
				t.Errorf("%s, %T: %s", mode, c.array, diff)
			}
		}
	}
}

func TestTheCommonArraysNeedNoDescriptionOfTheStatement(t *testing.T) {
	t.Parallel()
	db := open(t, withParameters(t, localtest.Database(t), "timezone=UTC&default_query_exec_mode=exec"))
	got := query[string](t, db, "SELECT json_build_array(?::text[], ?::timestamptz[], ?::uuid[])::text",
		database.Array([]string{`a,"b`}), database.Array([]time.Time{time.Unix(0, 0)}), database.Array([]uuid.UUID{uuid.Nil}))
	if want := `[["a,\"b"], ["1970-01-01T00:00:00+00:00"], ["` + uuid.Nil.String() + `"]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRolledBackOnlyWhenTheServerRefusedTheStatement(t *testing.T) {
	t.Parallel()
	db := open(t, localtest.Database(t))
	raise := func(code string) error {
		return db.Exec("DO $$ BEGIN RAISE EXCEPTION USING ERRCODE = '" + code + "'; END $$").Error
	}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		err  error
		want bool
	}{
		"duplicate":          {db.Exec("INSERT INTO items VALUES (1), (1)").Error, true},
		"NUL":                {db.Exec("SELECT ?::text[]", database.Array([]string{"\x00"})).Error, true},
		"deadlock":           {raise("40P01"), true},
		"serialization":      {fmt.Errorf("wrapped: %w", raise("40001")), true},
		"lock timeout":       {raise("55P03"), true},
		"completion unknown": {raise("40003"), false},
		"session ended":      {db.Exec("SELECT pg_terminate_backend(pg_backend_pid())").Error, false},
		"canceled":           {db.WithContext(canceled).Exec("SELECT 1").Error, false},
		"fatal conflict":     {&pgconn.PgError{SeverityUnlocalized: "FATAL", Code: "40001"}, false},
	} {
		if c.err == nil || database.RolledBack(c.err) != c.want {
			t.Errorf("%s: RolledBack(%v) should be %t", name, c.err, c.want)
		}
	}
}

func TestConnectionThatTurnedReadOnlyIsReplaced(t *testing.T) {
	t.Parallel()
	db := open(t, localtest.Database(t))
	must(t, db.Exec("SET default_transaction_read_only = on").Error)
	if err := db.Exec("INSERT INTO items VALUES (1)").Error; !database.RolledBack(err) {
		t.Fatalf("got %v, want a refusal", err)
	}
	must(t, db.Exec("INSERT INTO items VALUES (1)").Error)
}

func TestSeveralHostsMeanTheWritableOne(t *testing.T) {
	t.Parallel()
	single := localtest.Database(t)
	several := edit(t, single, func(u *url.URL) { u.Host += ",localhost:" + u.Port() })
	db := open(t, several)
	must(t, db.Exec("ALTER DATABASE "+query[string](t, db, "SELECT quote_ident(current_database())")+" SET default_transaction_read_only = on").Error)
	must(t, db.Exec("SET default_transaction_read_only = on").Error)
	if db.Exec("INSERT INTO items VALUES (1)").Error == nil {
		t.Fatal("wrote to a read-only database")
	}
	if err := database.Ping(db)(t.Context()); err == nil || !strings.Contains(err.Error(), "read only") {
		t.Errorf("got %v, want every host refused as read only", err)
	}
}

func TestOpenWaitsForPostgres(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	opened := openInBackground(t, edit(t, localtest.Database(t), func(u *url.URL) { u.Host = listener.Addr().String() }))
	postgres := localtest.Postgres(t).Addr
	go func() {
		for attempt := 1; ; attempt++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if attempt <= 4 {
				client.Close()
			} else if server, err := net.Dial("tcp", postgres); err == nil {
				go relay(client, server)
				go relay(server, client)
			}
		}
	}()
	must(t, <-opened)
}

func relay(to, from net.Conn) {
	defer to.Close()
	io.Copy(to, from) //nolint:errcheck // It ends when either side closes.
}

func TestMistakenURLFailsAtOnceWithoutThePassword(t *testing.T) {
	t.Parallel()
	good := localtest.Database(t)
	addr := localtest.Postgres(t).Addr
	for url, want := range map[string]string{
		"":                                      "DATABASE_URL is required",
		"postgres://me:hunter2@" + addr + "/db": "password authentication failed",
		edit(t, good, func(u *url.URL) { u.Path = "/absent" }):                   "does not exist",
		withParameters(t, good, "pool_max_conns=5"):                              "pool_max_conns",
		"postgres://me:hunter2@127.0.0.1:port/db":                                "DATABASE_URL is invalid",
		"postgres://me:hunter2%zz@" + addr + "/db":                               "DATABASE_URL is invalid",
		"postgres://me:a@hunter2@" + addr + "/db?sslmode=sometimes":              "DATABASE_URL",
		"postgres://127.0.0.1:1/hunter2@" + addr + "/db":                         "percent-encode",
		"postgres://me:hunter2/a@" + addr + "/db":                                "DATABASE_URL",
		"host=127.0.0.1 port=1 password = hunter2 sslmode=sometimes":             "sslmode",
		"postgres://me@" + addr + "/db?password=hunter2&connect_timeout=shortly": "connect_timeout",
	} {
		_, err := tryOpen(t, url)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "gave up") {
			t.Errorf("%s: got %s, want %q", url, got, want)
		}
	}
}
