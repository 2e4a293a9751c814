package mssql

import (
	"context"

	"github.com/cenkalti/backoff/v4"
)

// Retry repeats a read for long enough to outlast a lock or a failover, and still ends when the server is gone.
func Retry[T any](ctx context.Context, classify func(error) Class, read func() (T, error)) (T, error) {
	const retries = 5
	return backoff.RetryWithData(func() (T, error) {
		value, err := read()
		if err != nil && classify(err) != Transient && classify(err) != Busy {
			err = backoff.Permanent(err)
		}
		return value, err
	}, backoff.WithContext(backoff.WithMaxRetries(backoff.NewExponentialBackOff(), retries), ctx))
}
