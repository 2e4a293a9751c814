package page

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestViewersShareAnAnswerForAFewSecondsHoweverLongItTook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, reads := newCache(), byte(0)
		get := func(takes time.Duration) reading {
			read, _ := c.get(t.Context(), "key", func(context.Context) ([]byte, error) {
				reads++
				time.Sleep(takes)
				return []byte{reads}, nil
			})
			return read
		}
		first := reading{[]byte{1}, time.Now()}
		go get(time.Second)
		require.Equal(t, first, get(time.Second))
		time.Sleep(2 * time.Second)
		require.Equal(t, first, get(time.Second))
		time.Sleep(time.Second)
		require.Equal(t, []byte{2}, get(30*time.Second).body)
		require.Equal(t, []byte{3}, get(time.Second).body)
	})
}

func TestReadsTakeTurnsAndTooManyAreRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := newCache(), time.Now()
		get := func(key string) error {
			_, err := c.get(t.Context(), key, func(context.Context) ([]byte, error) {
				time.Sleep(time.Second)
				return nil, nil
			})
			return err
		}
		var viewers errgroup.Group
		for i := range maxViews {
			viewers.Go(func() error { return get(strconv.Itoa(i)) })
		}
		synctest.Wait()
		require.ErrorIs(t, get("one more"), errBusy)
		require.Zero(t, time.Since(start))
		require.NoError(t, viewers.Wait())
		require.Equal(t, maxViews*time.Second, time.Since(start))
		require.NoError(t, get("one more"))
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
