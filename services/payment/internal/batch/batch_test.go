package batch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestABatchIsWhateverQueuedBehindTheLastAndGrowsWithTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var sizes []int
		b := New(Limits{Size: 2, MaxSize: 8, Timeout: time.Minute}, func(_ context.Context, items []int) ([]int, error) {
			sizes = append(sizes, len(items))
			<-release
			doubled := make([]int, len(items))
			for i, item := range items {
				doubled[i] = 2 * item
			}
			return doubled, nil
		})
		start := time.Now()
		var callers sync.WaitGroup
		for i := range 24 {
			callers.Go(func() {
				if got, err := b.Do(i); got != 2*i || err != nil {
					t.Errorf("item %d got %d, %v", i, got, err)
				}
			})
			synctest.Wait()
		}
		close(release)
		callers.Wait()
		if want := []int{1, 2, 4, 8, 8, 1}; !slices.Equal(sizes, want) || time.Since(start) != 0 {
			t.Errorf("batches of %v after %s, want %v at once", sizes, time.Since(start), want)
		}
	})
}

func TestTheTimeoutCoversTheWaitForATurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		b := New(Limits{Size: 1, MaxSize: 1, Timeout: time.Second}, func(context.Context, []int) ([]int, error) {
			<-release
			return nil, errors.New("stuck")
		})
		go func() { _, _ = b.Do(1) }()
		synctest.Wait()
		if _, err := b.Do(2); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a timeout", err)
		}
	})
}

func TestASenderWaitsOnlyIfItRunsTheBatchAndEveryOneHearsOfItsError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ran []int
		failure := errors.New("refused")
		b := New(Limits{Size: 8, MaxSize: 8, Timeout: time.Minute}, func(_ context.Context, items []int) ([]int, error) {
			time.Sleep(time.Second)
			ran = append(ran, items...)
			return nil, failure
		})
		reports, start := make(chan error, 4), time.Now()
		send := func(item int) { b.Send(item, func(err error) { reports <- err }) }
		var leaders sync.WaitGroup
		for item := range 2 {
			leaders.Go(func() { send(item) })
			synctest.Wait()
		}
		send(2)
		send(3)
		if waited := time.Since(start); waited != 0 {
			t.Errorf("those who joined a batch waited %s", waited)
		}
		leaders.Wait()
		if !slices.Equal(ran, []int{0, 1, 2, 3}) || len(reports) != 4 {
			t.Fatalf("when the leaders had returned, %v had run, with %d reports", ran, len(reports))
		}
		for range 4 {
			if err := <-reports; !errors.Is(err, failure) {
				t.Errorf("reported %v", err)
			}
		}
	})
}

func TestASlowReportHoldsUpNoLaterBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(Limits{Size: 1, MaxSize: 1, Timeout: time.Minute}, func(_ context.Context, items []int) ([]int, error) { return items, nil })
		release := make(chan struct{})
		defer close(release)
		go b.Send(1, func(error) { <-release })
		synctest.Wait()
		if _, err := b.Do(2); err != nil {
			t.Error(err)
		}
	})
}

// afterARush returns a batcher that has just run many batches of 16, and the sizes of its later ones.
func afterARush(t *testing.T) (*Batcher[int, int], *[]int) {
	t.Helper()
	var sizes []int
	b := New(Limits{Size: 16, MaxSize: 16, Timeout: time.Minute}, func(_ context.Context, items []int) ([]int, error) {
		sizes = append(sizes, len(items))
		time.Sleep(time.Millisecond)
		return items, nil
	})
	arrive(t, b, 16*100, 0)
	sizes = nil
	return b, &sizes
}

// arrive adds items with a gap between them, and waits for all.
func arrive(t *testing.T, b *Batcher[int, int], items int, gap time.Duration) {
	t.Helper()
	var callers sync.WaitGroup
	for i := range items {
		callers.Go(func() {
			if got, err := b.Do(i); got != i || err != nil {
				t.Errorf("item %d got %d, %v", i, got, err)
			}
		})
		time.Sleep(gap)
		synctest.Wait()
	}
	callers.Wait()
}

func TestUnderLoadTheStartOfAWaveWaitsForTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, sizes := afterARush(t)
		arrive(t, b, 7, 300*time.Microsecond)
		if want := []int{7}; !slices.Equal(*sizes, want) {
			t.Errorf("batches of %v, want %v", *sizes, want)
		}
	})
}

func TestAfterARushOnlyTheFirstSmallBatchWaits(t *testing.T) {
	for _, c := range []struct {
		name          string
		items         int
		timeout, wait time.Duration
	}{
		{"a lone item", 1, time.Minute, 4 * time.Millisecond},
		{"a few", 3, time.Minute, 4 * time.Millisecond},
		{"with a short timeout", 1, 10 * time.Millisecond, 400 * time.Microsecond},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, _ := afterARush(t)
				b.limits.Timeout = c.timeout
				b.run = func(_ context.Context, items []int) ([]int, error) { return items, nil }
				var waits []time.Duration
				for range 3 {
					start := time.Now()
					arrive(t, b, c.items, 0)
					waits = append(waits, time.Since(start))
				}
				if want := []time.Duration{c.wait, 0, 0}; !slices.Equal(waits, want) {
					t.Errorf("they waited %v, want %v", waits, want)
				}
			})
		})
	}
}
