package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// garbageFloor is the least new garbage that starts a collection. These programs keep only a few MiB
	// alive, in hundreds of goroutines, and would otherwise spend a fifth of their time scanning stacks.
	// A fixed, higher GOGC would also multiply the heap of an overloaded service.
	garbageFloor = 88 << 20
	// smallestHeap is the size to which Go applies GOGC while the heap is smaller.
	smallestHeap = 4 << 20
)

func init() {
	// At Go's own rate, sampling allocations takes 2% of a busy service's time, even with pprof off.
	runtime.MemProfileRate = 8 << 20
	if gogc := readMetric("/gc/gogc:percent"); gogc >= 0 {
		keepGarbageFloor(gogc)
	}
}

// keepGarbageFloor raises GOGC by as much as the floor needs, and does so again after every collection.
func keepGarbageFloor(gogc int) {
	scanned := readMetric("/gc/heap/live:bytes") + readMetric("/gc/scan/stack:bytes")
	debug.SetGCPercent(max(gogc, garbageFloor/(max(scanned, smallestHeap)/100)))
	runtime.AddCleanup(new(*byte), keepGarbageFloor, gogc)
}

func readMetric(name string) int {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
