package clickhouse

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/store/embedded"
)

// The server's error codes that callers act on.
const (
	CodeUnknownTable         = 60
	CodeUnknownDatabase      = 81
	CodeQueryIDInUse         = 216
	CodeInsertStatusUnknown  = 319
	CodeAccessDenied         = 497
	CodeAuthenticationFailed = 516
)

// transientCodes are the server's errors that pass with time, or with an operator's help and no
// change to the statement.
var transientCodes = map[int32]bool{
	3:    true, // UNEXPECTED_END_OF_FILE
	32:   true, // ATTEMPT_TO_READ_AFTER_EOF
	33:   true, // CANNOT_READ_ALL_DATA
	75:   true, // CANNOT_WRITE_TO_FILE_DESCRIPTOR
	159:  true, // TIMEOUT_EXCEEDED
	173:  true, // CANNOT_ALLOCATE_MEMORY
	201:  true, // QUOTA_EXCEEDED
	202:  true, // TOO_MANY_SIMULTANEOUS_QUERIES
	203:  true, // NO_FREE_CONNECTION
	209:  true, // SOCKET_TIMEOUT
	210:  true, // NETWORK_ERROR
	216:  true, // QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING
	225:  true, // NO_ZOOKEEPER
	236:  true, // ABORTED
	241:  true, // MEMORY_LIMIT_EXCEEDED
	242:  true, // TABLE_IS_READ_ONLY
	243:  true, // NOT_ENOUGH_SPACE
	252:  true, // TOO_MANY_PARTS
	279:  true, // ALL_CONNECTION_TRIES_FAILED
	285:  true, // TOO_FEW_LIVE_REPLICAS
	286:  true, // UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE
	319:  true, // UNKNOWN_STATUS_OF_INSERT
	394:  true, // QUERY_WAS_CANCELLED
	425:  true, // SYSTEM_ERROR
	439:  true, // CANNOT_SCHEDULE_TASK
	473:  true, // DEADLOCK_AVOIDED
	517:  true, // CANNOT_ASSIGN_ALTER
	667:  true, // NOT_INITIALIZED
	745:  true, // SERVER_OVERLOADED
	999:  true, // KEEPER_EXCEPTION
	1000: true, // POCO_EXCEPTION
}

// Code returns the number of a server's error on either protocol, and 0 for any other error.
func Code(err error) int32 {
	if exception, ok := errors.AsType[*ch.Exception](err); ok {
		return exception.Code
	}
	return 0
}

// Transient reports whether the same call may succeed later: the server was away, busy or full.
// A statement that failed so may still have taken effect.
func Transient(err error) bool {
	if errors.Is(err, syscall.ENOSPC) {
		return true
	}
	if code := Code(err); code != 0 {
		// A full disk comes under the code of whichever file operation met it.
		return transientCodes[code] && !Damaged(err) || strings.Contains(err.Error(), "No space left on device")
	}
	if err == nil || errors.Is(err, embedded.ErrUnavailable) || untrusted(err) {
		return false
	}
	if response, ok := errors.AsType[*ch.HTTPError](err); ok {
		return response.StatusCode >= http.StatusInternalServerError ||
			response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusRequestTimeout
	}
	for _, lost := range []error{
		io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, net.ErrClosed, context.DeadlineExceeded, driver.ErrBadConn,
		syscall.ECONNRESET, syscall.EPIPE, ch.ErrAcquireConnTimeout, ch.ErrConnectionClosed,
	} {
		if errors.Is(err, lost) {
			return true
		}
	}
	// Not net.Error, which the errno of a failed file operation satisfies too.
	_, onSocket := errors.AsType[*net.OpError](err)
	return onSocket
}

// damageCodes are the server's errors for a file that does not hold what was written to it.
var damageCodes = []int32{
	39,  // TOO_LARGE_SIZE_COMPRESSED
	40,  // CHECKSUM_DOESNT_MATCH
	107, // FILE_DOESNT_EXIST
	246, // CORRUPTED_DATA
	271, // CANNOT_DECOMPRESS
	432, // UNKNOWN_CODEC
}

// Explain adds the fix to an error that comes from a damaged part, and returns any other as it is.
func Explain(err error) error {
	if Damaged(err) {
		return fmt.Errorf("%w; a file of the store is damaged: run `apdex-stream mend`", err)
	}
	return err
}

// Damaged reports whether the server failed to read one of its own files.
func Damaged(err error) bool {
	code := Code(err)
	return slices.Contains(damageCodes, code) || (code == 32 || code == 33) && strings.Contains(err.Error(), "while reading from part")
}

func untrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

// advice names the fix for the usual reasons why a first connection fails.
func advice(err error) string {
	switch {
	case Code(err) == CodeAuthenticationFailed:
		return "; check the user and password in CLICKHOUSE_DSN"
	case untrusted(err):
		return "; add tls_ca_file=FILE to the address to trust your own authority"
	case strings.Contains(err.Error(), "unexpected packet"):
		return "; clickhouse:// needs the native port (9000, or 9440 with secure=true), http:// the HTTP port (8123)"
	}
	return ""
}
