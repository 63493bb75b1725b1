package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/payonce/payonce/lab/internal/stack"
)

const (
	// outageLimit is how long payments get to show that they go on. They need under a second.
	outageLimit = 15 * time.Second
	// outagePayments is more than can have passed Redis before it went down.
	outagePayments = 20
)

// run is one seed, from an empty stack to the audit. An error means that the run itself broke.
func (c *Command) run(ctx context.Context, seed uint64, dir string) (found findings, err error) {
	kind := gatewayKinds[c.Gateway]
	found.seed, found.excused = seed, kind.lacks
	if c.Citus != "" {
		kind.faults = slices.Concat(kind.faults, citusFaults)
	}
	where := stack.Config{Dir: dir, BinDir: c.BinDir, Citus: c.cluster()}
	if c.Soak {
		where.Env = stack.Env{"GOGC": "25"} // Left alone, garbage gathers for so long that it looks like a leak.
	}
	s, err := startScene(ctx, kind, seed, where)
	if err != nil {
		return found, err
	}
	defer func() {
		journal := os.WriteFile(filepath.Join(dir, "faults.log"), []byte(strings.Join(s.journal, "")), 0o600)
		err = errors.Join(err, journal, s.CheckLogs(), s.close())
	}()

	// Clients and faults.
	l := newLoad(s, c.rate())
	defer showProgress(ctx, c.Duration, func() string {
		operations, _ := l.counted()
		return fmt.Sprintf("seed %d: %d operations, %d faults", seed, operations.total(), s.faultsInjected().total())
	})()
	followers, stopFollowers := follow(ctx, s.Stack)
	defer stopFollowers()
	started := time.Now()
	stopClients := l.start(ctx, seed, c.Clients)
	defer stopClients()
	if found.trends, err = c.injectFaults(ctx, s, seed); err != nil {
		return found, err
	}
	stalled, err := payThroughOutage(ctx, s, l, seed)
	if err != nil {
		return found, err
	}
	stranded, err := payWithoutWorkers(ctx, s, l)
	if err != nil {
		return found, err
	}
	stopClients()
	found.tally = tally{runs: 1, faults: s.faultsInjected(), elapsed: time.Since(started)}
	found.operations, found.unknown = l.counted()
	found.note("P6", stalled)
	found.note("P7", stranded)

	// All is healed, and no client asks again: what is left, payonce must finish by itself.
	healed := time.Now()
	found.made, err = attend(ctx, s)
	found.note("P2", err)
	found.note("P2", settle(ctx, s))
	found.slowestSettle = time.Since(healed)
	found.note("erasure", checkErasures(ctx, s))

	err = found.audit(ctx, s, followers)
	return found, err
}

// injectFaults plays the seed's schedule. In a soak it also watches the services meanwhile.
func (c *Command) injectFaults(ctx context.Context, s *scene, seed uint64) (trends []trend, err error) {
	deck := s.kind.faults
	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	if c.Soak {
		deck = soakFaults(deck)
		watching.Go(func() { trends = watch(ctx, s.Services(), c.Duration) })
	}
	err = s.play(ctx, c.schedule(seed, deck), c.Duration)
	stop()
	watching.Wait()
	return trends, err
}

// payThroughOutage takes Redis and points down together, with nothing else wrong, until new payments
// have succeeded. It has a stage of its own because in the schedule another fault may stop them.
func payThroughOutage(ctx context.Context, s *scene, l *load, seed uint64) (stalled, err error) {
	redis := []fault{redisKilled, redisHung}[seed%2]
	points := []fault{pointsKilled, pointsPaused}[seed/2%2]
	err = s.inject(ctx, step{fault: redis}, func() error {
		return s.inject(ctx, step{fault: points}, func() error {
			ctx, cancel := context.WithTimeout(ctx, outageLimit)
			defer cancel()
			if err := l.payAnew(ctx, l.newClient(0, maxClients), outagePayments); err != nil {
				stalled = fmt.Errorf("payments stopped under %q and %q: %w", redis.name, points.name, err)
			}
			return nil
		})
	})
	return stalled, err
}
