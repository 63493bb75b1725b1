package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// oldestVersion of Postgres has unique indexes with NULLS NOT DISTINCT.
const oldestVersion = 15

const versionSQL = `current_setting('server_version_num')::int / 10000`

// connector checks and sets up every connection, since a failover may lead to a server that is set
// up otherwise than the last.
type connector struct {
	config    *pgx.ConnConfig
	migrating bool
	// stalledLimit is how many commits may be stuck waiting for a standby before connections are
	// refused. Migrations have no limit.
	stalledLimit int
}

// session is what a new connection has reached.
type session struct {
	version   int
	encoding  string
	isolation string
	// pooled means that each transaction may run in another of the server's sessions.
	pooled bool
	// citus means that the database has that extension.
	citus bool
}

func (connector) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	config := c.config.Copy()
	config.OnNotice = failUnreplicatedCommit
	neverCancel(&config.Config)
	var s session
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		if s.citus {
			doubtCancel(err)
		}
		return c.config.OnPgError(conn, err)
	}
	opened, err := stdlib.GetConnector(*config).Connect(ctx)
	if err != nil {
		return nil, err
	}
	if s, err = readSession(ctx, opened.(*stdlib.Conn).Conn()); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	conn, err := c.setUp(ctx, opened.(*stdlib.Conn), s)
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return conn, nil
}

func (c connector) setUp(ctx context.Context, conn *stdlib.Conn, s session) (driver.Conn, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	nameArrays(conn.Conn().TypeMap())
	set := c.setParameters(s)
	if _, err := conn.Conn().Exec(ctx, set); err != nil {
		return nil, fmt.Errorf("set the session's parameters: %w", err)
	}
	if !c.migrating {
		if err := checkStalledCommits(ctx, conn.Conn(), c.stalledLimit); err != nil {
			return nil, err
		}
	}
	if s.pooled {
		return &pooledConn{Conn: conn, setParameters: set, migrating: c.migrating}, nil
	}
	if c.migrating && !setByURL(c.config, "lock_timeout") {
		return c.spareConcurrentIndexes(ctx, conn, s)
	}
	return conn, nil
}

// spareConcurrentIndexes moves lock_timeout from the session to each transaction, as behind a pooler.
// A concurrent index holds up no traffic while it waits for older transactions, and a timeout would
// throw its whole build away.
func (c connector) spareConcurrentIndexes(ctx context.Context, conn *stdlib.Conn, s session) (driver.Conn, error) {
	if _, err := conn.Conn().Exec(ctx, "SET lock_timeout = 0"); err != nil {
		return nil, fmt.Errorf("set the session's parameters: %w", err)
	}
	s.pooled = true
	return &pooledConn{Conn: conn, setParameters: c.setParameters(s), migrating: true}, nil
}

func readSession(ctx context.Context, conn *pgx.Conn) (s session, err error) {
	var process int64
	err = conn.QueryRow(ctx, `
		SELECT `+versionSQL+`, current_setting('server_encoding'),
		       current_setting('default_transaction_isolation'), pg_backend_pid(), `+hasCitusSQL,
		pgx.QueryExecModeExec).Scan(&s.version, &s.encoding, &s.isolation, &process, &s.citus)
	// A pooler greets its client with a process id of its own making.
	s.pooled = process != int64(conn.PgConn().PID())
	return s, err
}

func (s session) check() error {
	switch {
	case s.version < oldestVersion:
		return unfitError(fmt.Sprintf("the server is Postgres %d, and this service needs Postgres %d or later", s.version, oldestVersion))
	case s.encoding != "UTF8":
		return unfitError("the database's encoding is " + s.encoding + ", and this service needs UTF8; " +
			"create it with ENCODING 'UTF8' TEMPLATE template0")
	// A transaction has its isolation level before its first statement can set it.
	case s.pooled && s.isolation != "read committed":
		return unfitError("default_transaction_isolation is " + s.isolation + ", which cannot be changed through a pooler; " +
			"run ALTER ROLE CURRENT_USER SET default_transaction_isolation = 'read committed', and have the pooler reconnect")
	}
	return nil
}
