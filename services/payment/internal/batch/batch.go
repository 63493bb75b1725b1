// Package batch lets concurrent callers share one round trip.
package batch

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

const (
	// busySize is the usual size of a batch from which a small one waits for more items.
	busySize = 4
	// It looks again after each pause, for up to maxPauses.
	longestPause, maxPauses = time.Millisecond, 4
	// sizeMemory is about how many batches make up the usual size.
	sizeMemory = 10
)

// Limits bound a batch.
type Limits struct {
	// Size is where a batch is full. It doubles for each batch that waits ahead, up to MaxSize, so
	// that a queue drains quickly when round trips are slow.
	Size, MaxSize int
	// Timeout covers a batch's wait for its turn as well as its run.
	Timeout time.Duration
}

// Batcher runs one batch at a time. A batch is whatever queued while the one before it ran, so under
// light load an item waits for nothing. There is no goroutine: a batch's first caller runs it.
type Batcher[In, Out any] struct {
	limits Limits
	run    func(context.Context, []In) ([]Out, error)

	turn chan struct{}
	// usualSize is a moving average, which belongs to whoever has the turn.
	usualSize float64

	mu      sync.Mutex
	filling *batch[In, Out]
	waiting int
}

type batch[In, Out any] struct {
	items  []In
	fullAt int
	done   chan struct{}
	// reports are the functions that Send was given.
	reports []func(error)
	results []Out
	err     error
}

var errPanicked = errors.New("the batch panicked")

// New returns a batcher. run returns one result for each item, in order.
// The callers bound the queue, since each batch holds at least one of them.
func New[In, Out any](limits Limits, run func(context.Context, []In) ([]Out, error)) *Batcher[In, Out] {
	return &Batcher[In, Out]{limits: limits, run: run, turn: make(chan struct{}, 1)}
}

// Do adds an item to the next batch, and returns its result or the batch's error.
func (b *Batcher[In, Out]) Do(item In) (Out, error) {
	joined, index := b.join(item, nil)
	if index == 0 {
		b.lead(joined)
	}
	<-joined.done
	if joined.err != nil {
		var none Out
		return none, joined.err
	}
	return joined.results[index], nil
}

// Send is Do for a caller that needs no result. Unless it has to run the batch it returns at once,
// and whoever does run it calls report with the batch's error.
func (b *Batcher[In, Out]) Send(item In, report func(error)) {
	if joined, index := b.join(item, report); index == 0 {
		b.lead(joined)
	}
}

func (b *Batcher[In, Out]) join(item In, report func(error)) (*batch[In, Out], int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.filling == nil || len(b.filling.items) == b.filling.fullAt {
		fullAt := b.limits.Size
		for range b.waiting {
			fullAt = min(2*fullAt, b.limits.MaxSize)
		}
		b.filling = &batch[In, Out]{fullAt: fullAt, done: make(chan struct{}), err: errPanicked}
		b.waiting++
	}
	b.filling.items = append(b.filling.items, item)
	if report != nil {
		b.filling.reports = append(b.filling.reports, report)
	}
	return b.filling, len(b.filling.items) - 1
}

func (b *Batcher[In, Out]) lead(own *batch[In, Out]) {
	defer own.finish()
	// A batch serves many callers, so it runs under none of their contexts.
	ctx, cancel := context.WithTimeout(context.Background(), b.limits.Timeout)
	defer cancel()

	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
		b.gather(own)
		b.seal(own)
		own.results, own.err = b.run(ctx, own.items)
	case <-ctx.Done():
		b.seal(own)
		own.err = ctx.Err()
	}
}

func (b *batch[In, Out]) finish() {
	close(b.done)
	for _, report := range b.reports {
		report(b.err)
	}
}

// gather lets more items join. Under load they come in waves, and the first few of a wave would
// otherwise take a round trip of their own, which costs as much as tens of items do.
func (b *Batcher[In, Out]) gather(own *batch[In, Out]) {
	runtime.Gosched() // Lets callers that are ready to run join. With none, it returns at once.
	size := b.size(own)
	for pauses := 0; b.usualSize > busySize && size < min(int(b.usualSize/2), own.fullAt); pauses++ {
		if pauses == maxPauses {
			b.usualSize = float64(size) // The rush is over, so the next batch of this size does not wait.
			return
		}
		time.Sleep(min(longestPause, b.limits.Timeout/100))
		size = b.size(own)
	}
	b.usualSize += (float64(size) - b.usualSize) / sizeMemory
}

func (b *Batcher[In, Out]) size(own *batch[In, Out]) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(own.items)
}

func (b *Batcher[In, Out]) seal(own *batch[In, Out]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting--
	if b.filling == own {
		b.filling = nil
	}
}
