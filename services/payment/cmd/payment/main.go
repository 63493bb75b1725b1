// Command payment serves the payment API.
package main

import (
	"context"
	"errors"
	"time"

	"github.com/alecthomas/kong"
	"github.com/google/uuid"

	"github.com/payonce/payonce/platform/cli"
	"github.com/payonce/payonce/platform/peer"
	"github.com/payonce/payonce/platform/server"
	"github.com/payonce/payonce/services/payment/internal/engine"
	"github.com/payonce/payonce/services/payment/internal/erasure"
	"github.com/payonce/payonce/services/payment/internal/gateway"
	"github.com/payonce/payonce/services/payment/internal/grpcapi"
	"github.com/payonce/payonce/services/payment/internal/payment"
	"github.com/payonce/payonce/services/payment/internal/points"
	"github.com/payonce/payonce/services/payment/internal/postgres"
	"github.com/payonce/payonce/services/payment/internal/reconcile"
	"github.com/payonce/payonce/services/payment/internal/redis"
	"github.com/payonce/payonce/services/payment/internal/report"
	"github.com/payonce/payonce/services/payment/internal/retention"
)

var defaults = kong.Vars{"listen_addr": "127.0.0.1:50051", "admin_addr": "127.0.0.1:9051"}

func main() {
	cli.CollectLessOften()
	uuid.EnableRandPool() // Each confirm draws two.
	cli.Main("payment", "Confirms, refunds and cancels payments, each exactly once.", &settings{}, defaults)
}

// Run wires the adapters to the rules, and serves until ctx ends.
func (s *settings) Run(ctx context.Context) (err error) {
	if s.Distribute {
		return postgres.Distribute(ctx, s.Database)
	}
	closeOnExit := func(release func() error) { err = errors.Join(err, release()) }

	srv, err := server.New(ctx, "payment", s.Server, grpcapi.Policy)
	if err != nil {
		return err
	}
	gateways := gateway.NewSet(s.BreakerCooldown, srv.Metrics())
	defer closeOnExit(gateways.Close)
	if err := s.configure(gateways, srv); err != nil {
		return err
	}

	pointsConn, err := peer.Dial(s.PointsAddr, s.Points)
	if err != nil {
		return err
	}
	defer closeOnExit(pointsConn.Close)
	ledger := points.New(pointsConn)

	lease := func(name string) time.Duration {
		if name == payment.PointsService {
			return s.lease(ledger.Timeout())
		}
		return s.lease(gateways.Gateway(name).Timeout())
	}
	store, err := postgres.Open(ctx, s.Database, postgres.Config{Lease: lease, ConfirmWindow: s.ConfirmWindow}, srv.Metrics())
	if err != nil {
		return err
	}
	defer closeOnExit(store.Close)

	var cache engine.Cache = redis.None{}
	erasing := erasure.Config{Store: store, Ledger: ledger, Gateways: gateways}
	if s.Redis.URL != "" {
		identity, err := store.Identity(ctx)
		if err != nil {
			return err
		}
		answers, err := redis.Open(s.Redis, redis.Config{Database: identity, ResultTTL: s.ResultTTL}, srv.Metrics())
		if err != nil {
			return err
		}
		defer closeOnExit(answers.Close)
		srv.Go(answers.Probe)
		srv.Go(func(ctx context.Context) { answers.Follow(ctx, store.Identity) })
		cache, erasing.Cache = answers, answers
		erasing.CacheDelay = func() time.Duration { return s.inFlightTTL(gateways.LongestTimeout()) + answers.LongestPut() }
	}

	service := engine.NewService(engine.Config{
		InFlightTTL: s.inFlightTTL, MaxInFlight: s.MaxInFlight, ReviewAfter: s.ReviewAfter, CancelWindow: s.CancelWindow, RefundPatience: s.RefundPatience,
	}, store, cache, gateways, ledger)
	reconciler := reconcile.New(store, gateways, service, ledger)
	feed, relay := engine.NewFeed(store), engine.NewRelay(store, ledger)
	totals, eraser := report.NewTotals(store), erasure.New(erasing)
	remover := retention.New(s.retention, store, srv.Metrics())
	grpcapi.New(grpcapi.Backends{
		Engine: service, Payments: store, Reports: store, Totals: totals, Feed: feed, Relay: relay, Eraser: eraser, Reconciler: reconciler, Retention: remover,
	}, srv.Metrics()).Register(srv)

	srv.Ready(store.Ping)
	srv.OnDrain(service.Drain)
	srv.Go(eraser.Run)
	srv.Go(relay.Run)
	srv.Go(feed.Run)
	srv.Go(totals.Follow)
	srv.Go(remover.Run)
	if s.SweepInterval > 0 {
		srv.Go(func(ctx context.Context) { service.Sweep(ctx, s.SweepInterval) })
	}
	if s.ReconcileInterval > 0 {
		srv.Go(func(ctx context.Context) { reconciler.Schedule(ctx, s.ReconcileInterval, s.ReconcileDelay) })
	}
	return srv.Run(ctx)
}
