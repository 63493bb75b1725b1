package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	reserveBytes = 48 << 20
	// garbageBytes is about what an overloaded replica lets gather anyway, so it adds nothing to the peak.
	garbageBytes = 88 << 20
)

// reserve is never touched, so it takes address space and no memory. It makes the garbage
// collector wait for 48 MiB more of new garbage. These programs keep only a few MiB alive, in
// hundreds of goroutines, and without it would spend a fifth of their time scanning stacks. A GOGC in
// the hundreds would do the same, but would also multiply the heap of an overloaded service.
var reserve []byte //nolint:unused // Its size is its use.

func init() {
	// At Go's own rate, sampling allocations takes 2% of a busy service's time, even with pprof off.
	runtime.MemProfileRate = 8 << 20
	reserve = make([]byte, reserveBytes)
}

// CollectLessOften lets garbageBytes gather even while little is alive, unless GOGC is set. It adjusts GOGC
// after each collection. The reserve keeps that below 200, so a late adjustment costs little memory.
func CollectLessOften() {
	if os.Getenv("GOGC") != "" {
		return
	}
	scanned := max(reserveBytes, readMetric("/gc/heap/live:bytes")+readMetric("/gc/scan/stack:bytes"))
	debug.SetGCPercent(max(100, garbageBytes/(scanned/100)))
	// A cleanup would wait for the end of the sweep, which on busy cores is as late as the next collection.
	runtime.SetFinalizer(new(*byte), func(**byte) { CollectLessOften() })
}

func readMetric(name string) int {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
