package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/payonce/payonce/platform/local"
)

func TestTheCollectorKeepsAnOperatorsGOGC(t *testing.T) {
	t.Setenv("GOGC", "25")
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	CollectLessOften()
	if gogc := readMetric("/gc/gogc:percent"); gogc != 25 {
		t.Errorf("GOGC is %d, want 25", gogc)
	}
}

func TestTheCollectorWaitsLongerOnlyWhileLittleIsAlive(t *testing.T) {
	t.Setenv("GOGC", "")
	CollectLessOften()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, size := range []int{0, reserveBytes / 2, 4 * reserveBytes, 0} {
		alive := make([]byte, size)
		err := local.Until(ctx, func(context.Context) error {
			runtime.GC()
			if gogc := readMetric("/gc/gogc:percent"); gogc >= 200 {
				t.Errorf("GOGC is %d, which would multiply a heap that grows", gogc)
			}
			room, want := readMetric("/gc/heap/goal:bytes")-readMetric("/gc/heap/live:bytes"), max(garbageBytes, reserveBytes+size)
			if room < want*9/10 || room > want*11/10 {
				return fmt.Errorf("with %d bytes alive there is room for %d of garbage, want %d", size, room, want)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		runtime.KeepAlive(alive)
	}
}
