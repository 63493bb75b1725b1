package cli

import "runtime"

// heapFloor is never touched, so it takes address space and no memory. It makes the garbage
// collector wait for 48 MiB more of new garbage. These programs keep only a few MiB alive, in
// hundreds of goroutines, and without it would spend a fifth of their time scanning stacks. A higher
// GOGC would do the same, but would also multiply the heap of an overloaded service.
var heapFloor []byte //nolint:unused // Its size is its use.

func init() {
	// At Go's own rate, sampling allocations takes 2% of a busy service's time, even with pprof off.
	runtime.MemProfileRate = 8 << 20
	heapFloor = make([]byte, 48<<20)
}
