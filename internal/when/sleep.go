package when

import (
	"context"
	"time"
)

// Sleep waits for d. It returns early only with ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
