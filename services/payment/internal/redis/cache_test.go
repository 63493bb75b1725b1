package redis

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/payonce/payonce/platform/local"
	"github.com/payonce/payonce/platform/local/localtest"
	"github.com/payonce/payonce/services/payment/internal/engine"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

func TestMain(m *testing.M) { localtest.Main(m) }

var key = payment.Key{Merchant: "a", RPC: payment.RPCConfirm, Value: "b:c"}

func open(t *testing.T, url string, database uuid.UUID) *Cache {
	t.Helper()
	cache, err := Open(Settings{URL: url, Mode: "single", Timeout: 10 * time.Second},
		Config{Database: database.String(), ResultTTL: time.Hour}, prometheus.NewRegistry())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cache.Close() })
	return cache
}

func answer() payment.StoredKey {
	id, at := uuid.MustParse("019b56a1-7c3e-7a10-8f4d-2b9c6e1d0a37"), time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC)
	settled := payment.Settlement{State: payment.StateApproved, Receipt: payment.Receipt{TransactionID: "txn", Time: at}, Points: -3}
	return payment.StoredKey{Fingerprint: payment.Fingerprint{1, 2}, OperationID: id, Payment: &payment.Payment{
		ID: id, Amount: 1e15, Metadata: map[string]string{"k": "값"}, CreateTime: at,
		Operations: []payment.Operation{{ID: id, Settlement: settled}, {Amount: 5, Settlement: payment.Settlement{State: payment.StateOpen}}},
	}}
}

func wantState(t *testing.T, cache *Cache, key payment.Key, token uuid.UUID, want engine.CacheState) payment.StoredKey {
	t.Helper()
	record, state := cache.Mark(t.Context(), key, token, time.Minute)
	if state != want {
		t.Fatalf("the claim found state %d, want %d", state, want)
	}
	return record
}

func TestOnlyItsOwnerRemovesAMarker(t *testing.T) {
	cache, owner, other := open(t, localtest.Redis(t), uuid.New()), uuid.New(), uuid.New()
	wantState(t, cache, key, owner, engine.CacheMiss)
	wantState(t, cache, key, owner, engine.CacheMiss)
	cache.Release(t.Context(), key, other)
	wantState(t, cache, key, other, engine.CacheBusy)
	cache.Release(t.Context(), key, owner)
	wantState(t, cache, key, other, engine.CacheMiss)
	if ttl := cache.client.PTTL(t.Context(), cache.keyspace.Load().slot(key).name).Val(); ttl <= 0 || ttl > time.Minute {
		t.Errorf("the marker's TTL is %s, want up to a minute", ttl)
	}
}

func TestAnAnswerComesBackWholeToItsOwnKeyAlone(t *testing.T) {
	url := localtest.Redis(t)
	cache, token := open(t, url, uuid.New()), uuid.New()
	wantState(t, cache, key, token, engine.CacheMiss)
	cache.Put(t.Context(), key, answer())
	cache.Release(t.Context(), key, token)
	if diff := cmp.Diff(answer(), wantState(t, cache, key, uuid.New(), engine.CacheHit)); diff != "" {
		t.Errorf("(-put +got):\n%s", diff)
	}
	if ttl := cache.client.PTTL(t.Context(), cache.keyspace.Load().slot(key).name).Val(); ttl <= time.Minute || ttl > time.Hour {
		t.Errorf("the answer's TTL is %s, want up to an hour", ttl)
	}

	wantState(t, cache, payment.Key{Merchant: "a:b", RPC: key.RPC, Value: "c"}, token, engine.CacheMiss)
	wantState(t, cache, payment.Key{Merchant: key.Merchant, RPC: payment.RPCRefund, Value: key.Value}, token, engine.CacheMiss)
	wantState(t, open(t, url, uuid.New()), key, token, engine.CacheMiss)
}

func TestARedisThatRefusesWritesIsBypassedUntilItTakesThem(t *testing.T) {
	cache := open(t, localtest.Redis(t), uuid.New())
	cache.Put(t.Context(), key, answer())
	setMemory := func(limit string) {
		if err := cache.client.ConfigSet(t.Context(), "maxmemory", limit).Err(); err != nil {
			t.Fatal(err)
		}
	}
	setMemory("1")
	for range failuresToOpen {
		wantState(t, cache, key, uuid.New(), engine.CacheMiss)
	}
	setMemory("0")
	wantState(t, cache, key, uuid.New(), engine.CacheMiss)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go cache.Probe(ctx)
	err := local.Until(ctx, func(ctx context.Context) error {
		if _, state := cache.Mark(ctx, key, uuid.New(), time.Minute); state != engine.CacheHit {
			return errors.New("still bypassed")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func FuzzDecode(f *testing.F) {
	slot, written := newKeyspace("database").slot(key), map[string]bool{}
	for _, record := range []payment.StoredKey{answer(), {Refusal: &payment.Error{Reason: payment.ReasonPaymentExpired}}, {}} {
		value := slot.encodeAnswer(record)
		written[string(value)] = record.Final()
		f.Add(value)
		f.Add(value[:len(value)/2])
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		if record, state, err := slot.decode(value, encodeMarker(uuid.Nil)); (state == engine.CacheHit) != written[string(value)] {
			t.Errorf("state %d with %+v, %v", state, record, err)
		}
	})
}

func TestABadSettingIsNamedWithoutItsPassword(t *testing.T) {
	for want, settings := range map[string]Settings{
		"REDIS_URL is not":     {URL: "redis://:hunter2 %zz@host", Mode: "single", Timeout: 1},
		"master_name":          {URL: "redis://:hunter2@host", Mode: "Sentinel", Timeout: 1},
		"REDIS_MODE must":      {URL: "redis://:hunter2@host", Mode: "ring", Timeout: 1},
		"REDIS_TIMEOUT":        {URL: "redis://:hunter2@host", Mode: "single"},
		"start with rediss://": {URL: "redis://:hunter2@host", Mode: "single", Timeout: 1, TLSCAFile: "ca.pem"},
		"quotes around":        {URL: `"redis://:hunter2@host"`, Mode: "single", Timeout: 1},
		"start with redis://":  {URL: "host:6379,password=hunter2", Mode: "single", Timeout: 1},
		"line break":           {URL: "redis://:hunter2@host\nREDIS_MODE=single", Mode: "single", Timeout: 1},
		"%23":                  {URL: "redis://:12#hunter2@host", Mode: "single", Timeout: 1},
		"no host":              {URL: "redis://:hunter2@:6379", Mode: "single", Timeout: 1},
		"several hosts":        {URL: "redis://:hunter2@a,b:6379", Mode: "cluster", Timeout: 1},
		"stray @":              {URL: "redis://user:12/hunter2@host", Mode: "cluster", Timeout: 1},
		"only database 0":      {URL: "redis://:hunter2@host/10", Mode: "cluster", Timeout: 1},
		"cluster or sentinel":  {URL: "redis://:hunter2@host?master_name=m", Mode: "single", Timeout: 1},
		"SERVER_NAME is set":   {URL: "redis://:hunter2@host", Mode: "single", Timeout: 1, TLSServerName: "redis"},
		"host name alone":      {URL: "rediss://:hunter2@host", Mode: "single", Timeout: 1, TLSServerName: "redis:6379"},
		"no PEM certificate":   {URL: "rediss://:hunter2@host", Mode: "single", Timeout: 1, TLSCAFile: os.DevNull},
	} {
		if err := settings.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q and no password", err, want)
		}
	}
}
