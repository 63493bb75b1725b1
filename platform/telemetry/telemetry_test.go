package telemetry

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/trace"
)

func TestLinesCarryTheTraceAndReadableDurations(t *testing.T) {
	var out bytes.Buffer
	ctx := trace.ContextWithSpanContext(t.Context(), trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{15: 1}}))
	log := NewLogger(&out, "payment", slog.LevelInfo).With("order", "a\nb")
	log.DebugContext(ctx, "hidden")
	log.InfoContext(ctx, "shown", "ttl", 10*time.Second)
	const want = `"level":"INFO","msg":"shown","service":"payment","order":"a\nb","ttl":"10s","trace_id":"00000000000000000000000000000001"}` + "\n"
	if _, got, _ := strings.Cut(out.String(), ","); got != want {
		t.Errorf("got %s", &out)
	}
}

func TestOutageLogsALinePerIntervalAndCountsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttles.Clear()
		var out bytes.Buffer
		slog.SetDefault(NewLogger(&out, "payment", slog.LevelInfo))
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() { Throttled(t.Context(), slog.LevelWarn, "down") })
		}
		callers.Wait()
		Throttled(t.Context(), slog.LevelWarn, "another")
		time.Sleep(throttleInterval)
		Throttled(t.Context(), slog.LevelWarn, "down")

		lines := strings.Split(strings.TrimSpace(out.String()), "\n")
		suppressed := 0
		for _, line := range lines {
			var entry struct{ Suppressed int }
			if err := json.Unmarshal([]byte(line), &entry); err != nil {
				t.Fatal(err)
			}
			suppressed += entry.Suppressed
		}
		if len(lines) != 3 || suppressed != 99 {
			t.Errorf("want 3 lines and 99 suppressed, got\n%s", &out)
		}
	})
}

func TestTracingIsOnOnlyWithAnEndpoint(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1"
	for environment, want := range map[string]bool{
		"": false, endpoint: true, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:1": true,
		endpoint + " OTEL_SDK_DISABLED=TRUE": false, endpoint + " OTEL_TRACES_EXPORTER=none": false,
	} {
		t.Run(environment, func(t *testing.T) {
			setenv(t, environment)
			if Tracing() != want {
				t.Errorf("got %t", !want)
			}
		})
	}
}

func TestBadTracingSettingIsNamed(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT="
	const good = endpoint + "http://127.0.0.1:1"
	for environment, want := range map[string]string{
		endpoint + "127.0.0.1:1":                                            "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL",
		endpoint + `"http://127.0.0.1:1"`:                                   "a quote",
		endpoint + "grpc://127.0.0.1:1":                                     "not http://",
		endpoint + "http://":                                                "no port",
		endpoint + "http://me:hunter2@127.0.0.1:1":                          "would not be sent",
		good + "/v1/traces":                                                 "a second time",
		good + "/otlp OTEL_EXPORTER_OTLP_PROTOCOL=grpc":                     "a path",
		good + " OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:70000": "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must be",
		good + " OTEL_EXPORTER_OTLP_PROTOCOL=http/xml":                      "OTEL_EXPORTER_OTLP_PROTOCOL must be",
		good + " OTEL_PROPAGATORS=tracecontext,w3c":                         "OTEL_PROPAGATORS is invalid",
	} {
		t.Run(want, func(t *testing.T) {
			setenv(t, environment)
			_, err := StartTracing(t.Context(), "payment")
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got %v", environment, err)
			}
		})
	}
}

func TestPropagatorsAreTheOnesNamed(t *testing.T) {
	for names, want := range map[string]string{"": "baggage traceparent tracestate", "TraceContext, b3": "b3 traceparent tracestate", "none": ""} {
		setenv(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1")
		t.Setenv("OTEL_PROPAGATORS", names)
		stop, err := StartTracing(t.Context(), "payment")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(slices.Sorted(slices.Values(otel.GetTextMapPropagator().Fields())), " "); got != want {
			t.Errorf("%q carries the headers %q, want %q", names, got, want)
		}
		if err := stop(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

func setenv(t *testing.T, environment string) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
	for pair := range strings.FieldsSeq(environment) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func TestDetachedWorkKeepsItsTraceAndOutlivesItsCall(t *testing.T) {
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{15: 1}})
	bag, err := baggage.Parse("shop=a")
	if err != nil {
		t.Fatal(err)
	}
	call, cancel := context.WithCancel(baggage.ContextWithBaggage(trace.ContextWithSpanContext(t.Context(), span), bag))
	work := Detach(call)
	cancel()
	if work.Err() != nil || !trace.SpanContextFromContext(work).Equal(span) || baggage.FromContext(work).String() != "shop=a" {
		t.Errorf("error %v, span %v, baggage %q", work.Err(), trace.SpanContextFromContext(work), baggage.FromContext(work))
	}
}
