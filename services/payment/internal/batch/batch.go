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
	// It looks again after each gatherPause, for up to maxGatherPauses.
	gatherPause, maxGatherPauses = time.Millisecond, 4
	// sizeMemory is about how many batches make up the usual size.
	sizeMemory = 10
)

// Batcher runs one batch at a time. A batch is whatever queued while the one before it ran, so under
// light load an item waits for nothing. There is no goroutine: a batch's first caller runs it.
type Batcher[In, Out any] struct {
	maxSize int
	timeout time.Duration
	run     func(context.Context, []In) ([]Out, error)

	turn chan struct{}
	// usualSize is a moving average, which belongs to whoever has the turn.
	usualSize float64

	mu      sync.Mutex
	filling *batch[In, Out]
}

type batch[In, Out any] struct {
	items   []In
	done    chan struct{}
	results []Out
	err     error
}

var errPanicked = errors.New("the batch panicked")

// New returns a batcher. run returns one result for each item, in order. The timeout covers a
// batch's wait for its turn as well as its run. The callers bound the queue, since each one blocks.
func New[In, Out any](maxSize int, timeout time.Duration, run func(context.Context, []In) ([]Out, error)) *Batcher[In, Out] {
	return &Batcher[In, Out]{maxSize: maxSize, timeout: timeout, run: run, turn: make(chan struct{}, 1)}
}

// Do adds an item to the next batch, and returns its result or the batch's error.
func (b *Batcher[In, Out]) Do(item In) (Out, error) {
	joined, index := b.join(item)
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

func (b *Batcher[In, Out]) join(item In) (*batch[In, Out], int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.filling == nil || len(b.filling.items) == b.maxSize {
		b.filling = &batch[In, Out]{done: make(chan struct{}), err: errPanicked}
	}
	b.filling.items = append(b.filling.items, item)
	return b.filling, len(b.filling.items) - 1
}

func (b *Batcher[In, Out]) lead(own *batch[In, Out]) {
	defer close(own.done)
	// A batch serves many callers, so it runs under none of their contexts.
	ctx, cancel := context.WithTimeout(context.Background(), b.timeout)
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

// gather lets more items join. Under load they come in waves, and the first few of a wave would
// otherwise take a round trip of their own, which costs as much as tens of items do.
func (b *Batcher[In, Out]) gather(own *batch[In, Out]) {
	runtime.Gosched() // Lets callers that are ready to run join. With none, it returns at once.
	size := b.size(own)
	if b.usualSize > busySize {
		for pauses := 0; pauses < maxGatherPauses && size < int(b.usualSize/2); pauses++ {
			time.Sleep(gatherPause)
			size = b.size(own)
		}
		if size == 1 {
			b.usualSize = 1 // The rush is over, so the next item does not wait.
		}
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
	if b.filling == own {
		b.filling = nil
	}
}
