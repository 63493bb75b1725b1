package engine

import "time"

// workerLife is the age after which a goroutine takes no more work, so that the work which follows a rush shrinks the pool.
const workerLife = 5 * time.Second

// workerPool runs each piece of work on a goroutine of its own, but uses an idle one if there is one: growing a new
// stack for every confirm would take a tenth of the service's time. Closing it ends the idle ones.
type workerPool chan func()

func (w workerPool) do(work func()) {
	select {
	case w <- work:
	default:
		go w.serve(work)
	}
}

func (w workerPool) serve(work func()) {
	for start := time.Now(); work != nil; work = <-w {
		if work(); time.Since(start) > workerLife {
			return
		}
	}
}
