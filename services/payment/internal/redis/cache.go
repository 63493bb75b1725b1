// Package redis holds in-flight markers and final answers, so that duplicates and replays cost
// Postgres nothing. Losing it changes the speed of an answer, and never the answer.
package redis

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	goredis "github.com/redis/go-redis/v9"
	"github.com/sony/gobreaker/v2"

	"github.com/payonce/payonce/platform/telemetry"
	"github.com/payonce/payonce/services/payment/internal/batch"
	"github.com/payonce/payonce/services/payment/internal/engine"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

const (
	// maxPipeline keeps a pipeline's time well inside the timeout.
	maxPipeline = 512
	// failuresToOpen rides out a dropped connection or one slow reply.
	failuresToOpen = 2
	// probeInterval is how soon Redis is used again after it returns.
	probeInterval = 250 * time.Millisecond
)

// releaseScript deletes a marker only for its owner. It is sent whole, since a pipeline cannot
// recover from a script that the server has forgotten.
const releaseScript = `if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0`

// Config says how keys are named and how long they live.
type Config struct {
	// Database is the database's identity at start-up.
	Database  string
	ResultTTL time.Duration
}

// Cache implements engine.Cache.
type Cache struct {
	config    Config
	keyspace  atomic.Pointer[keyspace]
	client    goredis.UniversalClient
	breaker   *gobreaker.CircuitBreaker[struct{}]
	pipelines *batch.Batcher[*goredis.Cmd, struct{}]
	bypasses  prometheus.Counter
	// pipelineTimeout bounds a command from the moment when it is queued.
	pipelineTimeout time.Duration
	// unfit opens the breaker at once. A server that refuses only some commands never fails twice in a row.
	unfit atomic.Bool
}

// Open returns a cache, without waiting for Redis. Run Probe and Follow beside it.
func Open(settings Settings, config Config, metrics prometheus.Registerer) (*Cache, error) {
	newClient, err := settings.parse()
	if err != nil {
		return nil, err
	}
	c := &Cache{config: config, client: newClient()}
	c.keyspace.Store(newKeyspace(config.Database))
	// A pipeline may wait for the one before it, and may have to connect.
	c.pipelineTimeout = 3 * settings.Timeout
	c.pipelines = batch.New(batch.Limits{Size: maxPipeline, MaxSize: maxPipeline, Timeout: c.pipelineTimeout}, c.runPipeline)
	c.breaker = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout: probeInterval,
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			return c.unfit.Load() || counts.ConsecutiveFailures >= failuresToOpen
		},
		OnStateChange: func(_ string, from, to gobreaker.State) {
			if from == gobreaker.StateClosed {
				slog.Warn("Redis is bypassed")
			} else if to == gobreaker.StateClosed {
				c.unfit.Store(false)
				slog.Info("Redis is in use again")
			}
		},
	})

	c.bypasses = promauto.With(metrics).NewCounter(prometheus.CounterOpts{
		Name: "payonce_redis_bypasses_total", Help: "Commands that Redis did not serve, because it failed or its breaker was open.",
	})
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "payonce_breaker_state", Help: "0 closed, 1 half open, 2 open.", ConstLabels: prometheus.Labels{"dependency": "redis"},
	}, func() float64 { return float64(c.breaker.State()) })
	return c, nil
}

// Close closes the connections.
func (c *Cache) Close() error { return c.client.Close() }

// Mark implements engine.Cache.
func (c *Cache) Mark(ctx context.Context, key payment.Key, token uuid.UUID, ttl time.Duration) (payment.StoredKey, engine.CacheState) {
	slot, marker := c.keyspace.Load().slot(key), encodeMarker(token)
	found := c.do(ctx, markCommand(ctx, slot.name, marker, ttl))
	answer, state, err := slot.decode([]byte(found), marker)
	c.report(ctx, err)
	return answer, state
}

// Put implements engine.Cache.
func (c *Cache) Put(ctx context.Context, key payment.Key, answer payment.StoredKey) {
	slot := c.keyspace.Load().slot(key)
	if !c.bypassed() {
		command := goredis.NewCmd(ctx, "set", slot.name, slot.encodeAnswer(answer), "px", milliseconds(c.config.ResultTTL))
		c.pipelines.Send(command, func(err error) { c.reply(ctx, command, err) })
	}
}

// LongestPut is how long after its call a Put may still reach Redis.
func (c *Cache) LongestPut() time.Duration { return c.pipelineTimeout }

// Release implements engine.Cache.
func (c *Cache) Release(ctx context.Context, key payment.Key, token uuid.UUID) {
	c.do(ctx, releaseCommand(ctx, c.keyspace.Load().slot(key).name, encodeMarker(token)))
}

// markCommand needs Redis 7, which was the first to take NX with GET.
func markCommand(ctx context.Context, name string, marker []byte, ttl time.Duration) *goredis.Cmd {
	return goredis.NewCmd(ctx, "set", name, marker, "nx", "get", "px", milliseconds(ttl))
}

func releaseCommand(ctx context.Context, name string, marker []byte) *goredis.Cmd {
	return goredis.NewCmd(ctx, "eval", releaseScript, 1, name, marker)
}

// do runs a command in the next pipeline, and returns its reply if that is text.
func (c *Cache) do(ctx context.Context, command *goredis.Cmd) string {
	if c.bypassed() {
		return ""
	}
	_, err := c.pipelines.Do(command)
	return c.reply(ctx, command, err)
}

// bypassed reports whether a command must do without Redis, and counts it.
func (c *Cache) bypassed() bool {
	open := c.breaker.State() != gobreaker.StateClosed
	if open {
		c.bypasses.Inc()
	}
	return open
}

// reply returns a command's text, given its pipeline's error. It counts and logs a failure.
func (c *Cache) reply(ctx context.Context, command *goredis.Cmd, err error) string {
	if err == nil && !served(command) {
		err = command.Err()
	}
	if err != nil {
		c.bypasses.Inc()
		c.report(ctx, err)
		return ""
	}
	reply, _ := command.Val().(string)
	return reply
}

// served counts a key of the wrong type as a miss. It says nothing about the server, and Put replaces it.
func served(command *goredis.Cmd) bool {
	return command.Val() != nil || errors.Is(command.Err(), goredis.Nil) || goredis.HasErrorPrefix(command.Err(), "WRONGTYPE")
}

// runPipeline fails as a whole only if a command is unsupported or none was served, so one lost node
// of a cluster does not take the others' answers with it.
func (c *Cache) runPipeline(ctx context.Context, commands []*goredis.Cmd) ([]struct{}, error) {
	_, err := c.breaker.Execute(func() (struct{}, error) {
		_, err := c.client.Pipelined(ctx, func(pipeline goredis.Pipeliner) error {
			for _, command := range commands {
				if err := pipeline.Process(ctx, command); err != nil {
					return err
				}
			}
			return nil
		})
		for _, command := range commands {
			if !served(command) && unsupported(command.Err()) {
				c.unfit.Store(true)
				return struct{}{}, command.Err()
			}
		}
		if slices.ContainsFunc(commands, served) {
			return struct{}{}, nil
		}
		return struct{}{}, err
	})
	return make([]struct{}, len(commands)), err
}

func (c *Cache) report(ctx context.Context, err error) {
	if err != nil {
		telemetry.Throttled(ctx, slog.LevelWarn, "going on without Redis", slog.String("error", err.Error()))
	}
}

// milliseconds is at least 1, since Redis refuses a TTL of 0.
func milliseconds(ttl time.Duration) int64 { return max(ttl.Milliseconds(), 1) }

// None is the cache of a service that has no Redis.
type None struct{}

// Mark finds nothing.
func (None) Mark(context.Context, payment.Key, uuid.UUID, time.Duration) (payment.StoredKey, engine.CacheState) {
	return payment.StoredKey{}, engine.CacheMiss
}

// Put keeps nothing.
func (None) Put(context.Context, payment.Key, payment.StoredKey) {}

// Release has nothing to remove.
func (None) Release(context.Context, payment.Key, uuid.UUID) {}

// libraryLog sends go-redis's own messages to the JSON log, and keeps an outage from flooding it.
type libraryLog struct{}

func (libraryLog) Printf(ctx context.Context, format string, args ...any) {
	telemetry.Throttled(ctx, slog.LevelDebug, "go-redis", slog.String("detail", fmt.Sprintf(format, args...)))
}

func init() { goredis.SetLogger(libraryLog{}) }
