package database

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// SQLSTATE codes, and classes of them by their first two characters.
const (
	plainWarning         = "01000"
	connectionException  = "08"
	featureNotSupported  = "0A"
	cardinalityViolation = "21"
	dataException        = "22"
	constraintViolation  = "23"
	uniqueViolation      = "23505"
	readOnlyTransaction  = "25006"
	invalidAuthorization = "28"
	unknownDatabase      = "3D"
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
	syntaxOrAccessRule   = "42"
	programLimitExceeded = "54"
	lockNotAvailable     = "55P03"
	queryCanceled        = "57014"
	operatorIntervention = "57P"
	raisedByFunction     = "P0"
)

// RolledBack reports whether the server itself refused the statement, so that it surely did not
// commit. After any other error, such as a lost connection, a timeout or a wait for the standby that
// was cut short, it may have.
func RolledBack(err error) bool {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	// A FATAL ends the session at any moment, perhaps just after the commit.
	return refused && refusal.SeverityUnlocalized == "ERROR" && hasCode(refusal,
		cardinalityViolation, dataException, constraintViolation, readOnlyTransaction, serializationFailure,
		deadlockDetected, syntaxOrAccessRule, programLimitExceeded, lockNotAvailable, queryCanceled, raisedByFunction)
}

// Duplicate reports whether a unique index refused the statement.
func Duplicate(err error) bool { return hasCode(err, uniqueViolation) }

// unfitError says why a server or a database cannot be used as it is set up.
type unfitError string

func (e unfitError) Error() string { return string(e) }

// misconfigured reports whether a connection failed for a reason that waiting will not mend.
func misconfigured(err error) bool {
	var unfit unfitError
	return errors.As(err, &unfit) || hasCode(err, invalidAuthorization, unknownDatabase, syntaxOrAccessRule, dataException, featureNotSupported)
}

// disconnected reports whether the session ended or could not begin, as in a restart or a failover.
func disconnected(err error) bool {
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn) ||
		errors.Is(err, pgconn.ErrConnClosed) || hasCode(err, connectionException, operatorIntervention)
}

func hasCode(err error, codesOrClasses ...string) bool {
	var refusal *pgconn.PgError
	return errors.As(err, &refusal) && slices.ContainsFunc(codesOrClasses, func(prefix string) bool {
		return strings.HasPrefix(refusal.Code, prefix)
	})
}
