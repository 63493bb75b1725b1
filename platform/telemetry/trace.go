package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/payonce/payonce/platform/cli"
	"github.com/payonce/payonce/platform/internal/address"
)

// w3cPropagators is OpenTelemetry's default.
const w3cPropagators = "tracecontext,baggage"

// Tracing reports whether the OTEL_* variables ask for traces. When they do not, nothing is
// instrumented, so that tracing costs a call nothing.
func Tracing() bool {
	return otlpSetting("ENDPOINT") != "" && setting("OTEL_SDK_DISABLED") != "true" && setting("OTEL_TRACES_EXPORTER") != "none"
}

// Detach returns a context for work that may outlive a call. It has the call's span and baggage. Unlike
// context.WithoutCancel it has nothing else, so the call's memory can go, and values are quick to look up.
func Detach(ctx context.Context) context.Context {
	detached := baggage.ContextWithBaggage(context.Background(), baggage.FromContext(ctx))
	return trace.ContextWithSpan(detached, trace.SpanFromContext(ctx))
}

// StartTracing installs the global tracer provider and propagators, if Tracing is on.
// The function that it returns sends the last spans.
func StartTracing(ctx context.Context, service string) (stop func(context.Context) error, err error) {
	if !Tracing() {
		return func(context.Context) error { return nil }, nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		Throttled(context.Background(), slog.LevelWarn, "tracing failed", slog.Any("error", err))
	}))
	identity, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", cli.Version())),
		resource.WithHost(),
		resource.WithFromEnv())
	if err != nil {
		return nil, cli.BadSetting("OTEL_RESOURCE_ATTRIBUTES", "is invalid: "+err.Error(), "deployment.environment.name=production")
	}
	names := strings.Fields(strings.ReplaceAll(cmp.Or(setting("OTEL_PROPAGATORS"), w3cPropagators), ",", " "))
	propagator, err := autoprop.TextMapPropagator(names...)
	if err != nil {
		return nil, cli.BadSetting("OTEL_PROPAGATORS", "is invalid: "+err.Error(), w3cPropagators)
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, fmt.Errorf("start tracing: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(identity))
	otel.SetTracerProvider(provider)
	otel.SetTextMapPropagator(propagator)
	return provider.Shutdown, nil
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	if err := checkEndpoint(); err != nil {
		return nil, cli.BadSetting(otlpVariable("ENDPOINT"), "must be a URL, but "+err.Error(), "http://collector:4318")
	}
	switch otlpSetting("PROTOCOL") {
	case "grpc":
		return otlptracegrpc.New(ctx)
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	}
	return nil, cli.BadSetting(otlpVariable("PROTOCOL"), "must be grpc or http/protobuf", "grpc")
}

// checkEndpoint refuses what the exporters would quietly drop, or replace with their default address.
func checkEndpoint() error {
	endpoint := otlpSetting("ENDPOINT")
	if err := address.CheckPasted(endpoint); err != nil {
		return err
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("it is not http:// or https:// and then a host")
	}
	switch path := strings.TrimSuffix(parsed.Path, "/"); {
	case parsed.User != nil, parsed.RawQuery != "":
		return errors.New("its user name or query would not be sent; use OTEL_EXPORTER_OTLP_HEADERS")
	case path != "" && otlpSetting("PROTOCOL") == "grpc":
		return errors.New("it has a path, which the protocol grpc does not take")
	case strings.HasSuffix(path, "/v1/traces") && otlpVariable("ENDPOINT") == "OTEL_EXPORTER_OTLP_ENDPOINT":
		return errors.New("it ends in /v1/traces, which would be added a second time")
	}
	return address.CheckRemote(parsed.Host, true)
}

// otlpVariable prefers the variable for traces to the one for all signals.
func otlpVariable(name string) string {
	if forTraces := "OTEL_EXPORTER_OTLP_TRACES_" + name; setting(forTraces) != "" {
		return forTraces
	}
	return "OTEL_EXPORTER_OTLP_" + name
}

func otlpSetting(name string) string { return setting(otlpVariable(name)) }

func setting(name string) string {
	return strings.ToLower(strings.TrimSpace(os.Getenv(name)))
}
