package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/lab/internal/audit"
	"github.com/payonce/payonce/lab/internal/stack"
	"github.com/payonce/payonce/platform/local"
	mockpgv1 "github.com/payonce/payonce/proto/payonce/mockpg/v1"
)

// The services run on about a tenth of their default times, so that a second holds ten times the races.
const (
	gatewayTimeout = 300 * time.Millisecond
	networkBuffer  = 50 * time.Millisecond
	lease          = gatewayTimeout + networkBuffer
	// gatewayHold has a late request land after its sender has given up and its lease has passed on.
	gatewayHold     = 2 * lease
	sweepInterval   = 100 * time.Millisecond
	breakerCooldown = 100 * time.Millisecond
	// confirmWindow is short enough for an outage to make some charges expire.
	confirmWindow = 3 * time.Second
	// Waits end within a run, so that payonce is seen to end them with every webhook lost.
	actionLifetime, holdLifetime, refundPatience = 2 * time.Second, 3 * time.Second, time.Second
	// reconcileInterval has comparisons meet the faults. reconcileDelay outlasts a gateway's freeze.
	reconcileInterval, reconcileDelay = 3 * time.Second, 5 * time.Second
)

const (
	// replicas leaves two to race for the work of one that has failed.
	replicas = 3
	// controlTimeout bounds a command to a server that no fault is holding.
	controlTimeout = 30 * time.Second
	// earnRates rounds on nearly every amount, where a take-back could drift.
	earnRates = "KRW=1,USD=0.013"
)

// merchants use the same keys, orders and customers, so that anything which crosses is a violation.
var merchants = []string{"north", "south", "west"}

// gatewayNames are the route of every merchant but the second, who has it reversed.
var gatewayNames = []string{"alpha", "beta"}

type mockFaults = mockpgv1.SetFaultsRequest

// scene is a stack, and the means to harm it.
type scene struct {
	*stack.Stack
	// gatewayPostgres holds the mocks' ledgers, or the adapters' journals. It is apart, as a real gateway's is, so that the
	// gateway can still move money while payonce's Postgres is down.
	gatewayPostgres *local.Postgres
	redis           *redis.Client
	kind            gatewayKind
	gateways        []*gateway
	// fakes are what the gateways stand on, if they are adapters.
	fakes []adapterProvider
	// history is all that the stack's clients were told.
	history *audit.History

	mu sync.Mutex
	// targets lets one fault at a time have each target.
	targets  map[string]*sync.Mutex
	injected counts
	// journal says when each fault began and ended.
	journal []string
	// rewinds are the times whose writes Redis has lost, and whose deletions it has undone.
	rewinds []span
}

type span struct{ start, end time.Time }

// startScene takes only the directories, the cluster and Env from where.
func startScene(ctx context.Context, kind gatewayKind, seed uint64, where stack.Config) (_ *scene, err error) {
	gateways := stack.Mocks(gatewayNames...)
	fakes, err := kind.startFakes(seed, gateways)
	defer func() {
		if err != nil {
			err = errors.Join(err, closeFakes(fakes))
		}
	}()
	if err != nil {
		return nil, err
	}
	gatewayPostgres, err := local.StartPostgres(ctx, local.PostgresOptions{Dir: filepath.Join(where.Dir, "gateway-postgres")})
	if err != nil {
		return nil, err
	}
	for i, name := range gatewayNames {
		url, err := gatewayPostgres.Database(ctx, name)
		if err != nil {
			return nil, errors.Join(err, gatewayPostgres.Kill())
		}
		env := stack.Env{"DATABASE_URL": url}
		maps.Copy(env, gateways[i].Env)
		gateways[i].Env = env
	}
	history := new(audit.History)
	s, err := stack.Start(ctx, stack.Config{
		BinDir: where.BinDir, Dir: where.Dir, Citus: where.Citus, Env: where.Env,
		Replicas: replicas, Webhooks: true, Merchants: merchants, Links: true, Observe: history.Record,
		// Frequent checkpoints keep crash recovery short.
		PostgresParameters: map[string]string{"max_wal_size": "64MB"},
		Gateways:           gateways,
		Routing: func(r *stack.Routing) {
			reversed := slices.Clone(gatewayNames)
			slices.Reverse(reversed)
			r.Merchants[merchants[1]] = &stack.Policy{Routes: map[string][]string{stack.Any: reversed}, EarnRates: map[string]string{"KRW": "0.37"}}
			r.Merchants[stack.Any].MaxBonusPoints, r.Merchants[merchants[1]].MaxBonusPoints = maxBonus, maxBonus
			r.Merchants[merchants[1]].PointsExpireAfter = earnedLifetime
		},
		PaymentEnv: stack.Env{
			"GATEWAY_TIMEOUT": gatewayTimeout.String(), "NETWORK_BUFFER": networkBuffer.String(), "CLOCK_DRIFT_MARGIN": "0",
			"SWEEP_INTERVAL": sweepInterval.String(), "BREAKER_COOLDOWN": breakerCooldown.String(),
			"CONFIRM_WINDOW": confirmWindow.String(), "POINTS_EARN_RATES": earnRates, "REFUND_PATIENCE": refundPatience.String(),
			"RECONCILE_INTERVAL": reconcileInterval.String(), "RECONCILE_DELAY": reconcileDelay.String(),
			"RETENTION": "180d", // The least. Nothing is that old, so the audit reports any removal.
		},
	})
	if err != nil {
		return nil, errors.Join(err, gatewayPostgres.Kill())
	}
	built := &scene{
		Stack: s, kind: kind, fakes: fakes, history: history, gatewayPostgres: gatewayPostgres, redis: redis.NewClient(&redis.Options{Addr: s.Redis.Addr}),
		targets: map[string]*sync.Mutex{}, injected: counts{},
	}
	for i, g := range s.Gateways {
		var p provider = mock{g}
		if fakes != nil {
			p, fakes[i].common().stack = fakes[i], s
		}
		built.gateways = append(built.gateways, &gateway{Gateway: g, provider: p, faults: map[string]func(*mockFaults){}, seed: seed<<32 + uint64(i)<<24})
	}
	return built, nil
}

func (s *scene) close() error {
	return errors.Join(s.redis.Close(), s.Close(), s.gatewayPostgres.Kill(), closeFakes(s.fakes))
}

// play injects each fault at its time, and returns after the duration with all of them mended.
func (s *scene) play(ctx context.Context, steps []step, duration time.Duration) error {
	if err := s.setUsualFaults(ctx, usualFaults); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	playing, stop := context.WithTimeout(ctx, duration)
	defer stop()
	start := time.Now()
	for _, next := range steps {
		if !pause(playing, time.Until(start.Add(next.at))) {
			break
		}
		group.Go(func() error {
			return s.inject(ctx, next, func() error {
				pause(playing, next.length)
				return nil
			})
		})
	}
	<-playing.Done()
	stop()
	healed := s.setUsualFaults(ctx, nil)
	return cmp.Or(group.Wait(), healed)
}

// inject strikes, keeps the fault in force while meanwhile runs, and mends.
func (s *scene) inject(ctx context.Context, at step, meanwhile func() error) error {
	for _, b := range at.injections(s, at) {
		err := s.withTargetLocked(b.target, func() error {
			s.note(at.name, b.target, "begins")
			defer s.note(at.name, b.target, "is mended")
			if err := b.harm(ctx); err != nil {
				return err
			}
			return errors.Join(meanwhile(), b.mend(ctx))
		})
		if err != nil {
			return fmt.Errorf("%s: %w", at.name, err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.injected[at.name]++
	return nil
}

// withTargetLocked runs do while no fault has the target. So a process is up and running when do begins.
func (s *scene) withTargetLocked(target string, do func() error) error {
	s.mu.Lock()
	lock, ok := s.targets[target]
	if !ok {
		lock = new(sync.Mutex)
		s.targets[target] = lock
	}
	s.mu.Unlock()
	lock.Lock()
	defer lock.Unlock()
	return do()
}

func (s *scene) note(name, target, what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.journal = append(s.journal, fmt.Sprintf("%s %s (%s) %s\n", time.Now().Format(time.RFC3339Nano), name, target, what))
}

func (s *scene) faultsInjected() counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.injected)
}

// restart tries again, as a supervisor would, if another fault makes the start fail.
func (s *scene) restart(service *stack.Service) action {
	start := untilSuccess(service.Start)
	i := slices.IndexFunc(s.gateways, func(g *gateway) bool { return g.Service == service })
	if i < 0 || s.fakes != nil {
		return start
	}
	// A new mock has no faults, and until it has them a wait for the buyer would last a day.
	g := s.gateways[i]
	return func(ctx context.Context) error {
		return s.withTargetLocked(g.Link.Addr, func() error {
			g.Link.Cut()
			if err := start(ctx); err != nil {
				return err
			}
			return errors.Join(g.sendFaults(ctx), g.Link.Heal())
		})
	}
}

func (s *scene) setUsualFaults(ctx context.Context, set func(*mockFaults)) (err error) {
	for _, g := range s.gateways {
		err = errors.Join(err, s.switchFault(g, "usual", set)(ctx))
	}
	return err
}

// switchFault adds a named fault to a gateway's, or with a nil set, takes it away.
func (s *scene) switchFault(g *gateway, name string, set func(*mockFaults)) action {
	return func(ctx context.Context) error {
		return s.withTargetLocked(g.Name, func() error {
			if g.faults[name] = set; set == nil {
				delete(g.faults, name)
			}
			return g.sendFaults(ctx)
		})
	}
}

// untilSuccess repeats a command until it succeeds. Redis, for one, refuses all while it loads a snapshot.
func untilSuccess(command action) action {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, controlTimeout)
		defer cancel()
		return local.Until(ctx, command)
	}
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
