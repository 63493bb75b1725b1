package engine

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestWorkersAreKeptThroughARushAndLeaveAfterIt(t *testing.T) {
	const rush = 20
	for quiet, want := range map[time.Duration]int{0: rush, 2 * workerLife: 1} {
		synctest.Test(t, func(t *testing.T) {
			pool := make(workerPool)
			for range rush {
				pool.do(func() { time.Sleep(time.Millisecond) })
			}
			time.Sleep(time.Millisecond + quiet)
			for range 2 * rush {
				synctest.Wait()
				pool.do(func() {})
			}
			if idle := endIdle(pool); idle != want {
				t.Errorf("%s after a rush, a trickle of work left %d workers, want %d", quiet, idle, want)
			}
		})
	}
}

func endIdle(pool workerPool) (ended int) {
	for synctest.Wait(); ; ended++ {
		select {
		case pool <- nil:
		default:
			return ended
		}
	}
}
