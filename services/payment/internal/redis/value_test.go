package redis

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/payonce/payonce/platform/local/localtest"
	"github.com/payonce/payonce/services/payment/internal/engine"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

func encoded(s slot) []byte { return s.encodeAnswer(answer()) }

func TestAnAnswerWithAnyByteChangedOrCutIsAMiss(t *testing.T) {
	slot, random := newKeyspace("database").slot(key), rand.New(rand.NewPCG(1, 2))
	whole := encoded(slot)
	want := func(value []byte, want engine.CacheState) {
		t.Helper()
		if _, state, _ := slot.decode(value, nil); state != want {
			t.Fatalf("state %d, want %d, for %x", state, want, value)
		}
	}
	want(whole, engine.CacheHit)
	for i, was := range whole {
		for change := 1; change <= 0xff; change++ {
			value := slices.Clone(whole)
			value[i] = was ^ byte(change)
			want(value, engine.CacheMiss)
		}
		want(whole[:i], engine.CacheMiss)
		want(slices.Delete(slices.Clone(whole), i, i+1), engine.CacheMiss)
		want(slices.Insert(slices.Clone(whole), i+1, byte(random.UintN(256))), engine.CacheMiss)
	}
}

func TestAForeignValueIsAMissUntilTheAnswerReplacesIt(t *testing.T) {
	cache := open(t, localtest.Redis(t), uuid.New())
	own := cache.keyspace.Load().slot(key)
	whole := encoded(own)
	body := whole[1 : len(whole)-checksumSize]
	later := append([]byte{tagAnswer + 1}, body...)
	laterSum := own.checksum(later)

	for name, command := range map[string][]any{
		"another key's":      {"set", own.name, encoded(own.keyspace.slot(payment.Key{Merchant: "b", RPC: key.RPC, Value: key.Value}))},
		"another database's": {"set", own.name, encoded(slot{newKeyspace("staging"), own.name})},
		"the release's":      {"set", own.name, append([]byte{'1'}, body...)},
		"a later shape":      {"set", own.name, append(later, laterSum[:]...)},
		"oversized":          {"set", own.name, bytes.Repeat(whole, 10_000)},
		"empty":              {"set", own.name, ""},
		"a cut marker":       {"set", own.name, encodeMarker(uuid.New())[:9]},
		"a list":             {"rpush", own.name, whole},
	} {
		t.Run(name, func(t *testing.T) {
			for _, args := range [][]any{{"del", own.name}, command} {
				if err := cache.client.Do(t.Context(), args...).Err(); err != nil {
					t.Fatal(err)
				}
			}
			for range failuresToOpen {
				wantState(t, cache, key, uuid.New(), engine.CacheMiss)
			}
			cache.Release(t.Context(), key, uuid.New())
			cache.Put(t.Context(), key, answer())
			wantState(t, cache, key, uuid.New(), engine.CacheHit)
		})
	}
	if bypasses := testutil.ToFloat64(cache.bypasses); bypasses != 0 {
		t.Errorf("Redis was bypassed %v times", bypasses)
	}
}

func BenchmarkChecksum(b *testing.B) {
	slot, value := newKeyspace("database").slot(key), make([]byte, 512)
	for b.Loop() {
		slot.checksum(value)
	}
}
