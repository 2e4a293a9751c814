package page

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestViewersShareAnAnswerForLongerTheLongerItTook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, reads := newCache(), byte(0)
		get := func() []byte {
			body, _ := c.get(t.Context(), "key", func(context.Context) ([]byte, error) {
				reads++
				time.Sleep(time.Second)
				return []byte{reads}, nil
			})
			return body
		}
		go get()
		require.Equal(t, []byte{1}, get())
		time.Sleep(7 * time.Second)
		require.Equal(t, []byte{1}, get())
		time.Sleep(time.Second)
		require.Equal(t, []byte{2}, get())
	})
}

func TestAReadEndsWithItsLastViewerAndAnErrorIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start, ended := newCache(), time.Now(), make(chan time.Duration, 1)
		for _, patience := range []time.Duration{time.Second, 3 * time.Second} {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			go func() {
				_, _ = c.get(ctx, "key", func(ctx context.Context) ([]byte, error) {
					<-ctx.Done()
					ended <- time.Since(start)
					return nil, ctx.Err()
				})
			}()
		}
		require.Equal(t, 3*time.Second, <-ended)

		for _, want := range []error{errors.New("first"), errors.New("second")} {
			_, err := c.get(t.Context(), "key", func(context.Context) ([]byte, error) {
				time.Sleep(time.Second)
				return nil, want
			})
			require.Equal(t, want, err)
		}
	})
}
