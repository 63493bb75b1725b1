package redis

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/payonce/payonce/services/payment/internal/payment"
)

// fullAnswer has a different value in every field, including any that is added later.
func fullAnswer(t *testing.T) (answer payment.StoredKey) {
	var next int64
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		next++
		switch kind := v.Kind(); {
		case v.Type() == reflect.TypeFor[time.Time]():
			v.Set(reflect.ValueOf(time.Unix(1e9+next, next).UTC()))
		case kind == reflect.String:
			v.SetString(fmt.Sprint("값", next))
		case kind == reflect.Bool:
			v.SetBool(true)
		case v.CanInt():
			v.SetInt(-next << (v.Type().Bits() - 12))
		case v.CanUint():
			v.SetUint(uint64(next))
		case kind == reflect.Map:
			v.Set(reflect.ValueOf(map[string]string{fmt.Sprint(next): "값"}))
		case kind == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case kind == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
			fallthrough
		case kind == reflect.Array:
			for _, item := range v.Seq2() {
				fill(item)
			}
		case kind == reflect.Struct:
			for _, field := range v.Fields() {
				fill(field)
			}
		default:
			t.Fatalf("cannot fill a %s", v.Type())
		}
	}
	fill(reflect.ValueOf(&answer).Elem())
	return answer
}

func write(answer payment.StoredKey) []byte {
	var writer codec
	writer.answer(&answer)
	return writer.data
}

func read(data []byte) (answer payment.StoredKey, whole bool) {
	reader := codec{reading: true, data: data}
	reader.answer(&answer)
	return answer, reader.readAll()
}

func TestEveryFieldButTheSecretsIsCached(t *testing.T) {
	want := fullAnswer(t)
	got, whole := read(write(want))
	want.RefusalTime = time.Time{}
	for i := range want.Payment.Operations {
		op := &want.Payment.Operations[i]
		op.Input, op.Wait = payment.Input{}, payment.Wait{}
	}
	if diff := cmp.Diff(want, got); diff != "" || !whole {
		t.Errorf("read whole: %t (-want +got):\n%s", whole, diff)
	}
}

func TestZeroFieldsComeBackZero(t *testing.T) {
	want := payment.StoredKey{Payment: &payment.Payment{Operations: make([]payment.Operation, 1)}}
	if got, whole := read(write(want)); !whole || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, whole: %t", got.Payment, whole)
	}
}

// Fields are known by their places. If this fails, update the sum. If answer.go changed, give tagAnswer a new value.
func TestTheAnswersLayoutMatchesItsTag(t *testing.T) {
	if got, want := fmt.Sprintf("%c %.8x", tagAnswer, sha256.Sum256(write(fullAnswer(t)))), "5 9b2961edc934a635"; got != want {
		t.Errorf("tag and layout are %q, want %q", got, want)
	}
}

// The checksum keeps such data from the codec. Behind it, a false length must not exhaust memory or panic.
func TestTheCodecTrustsNoLength(t *testing.T) {
	data := write(fullAnswer(t))
	if _, whole := read(append(slices.Clone(data), 0)); whole {
		t.Error("a byte too many was not noticed")
	}
	const terabyte, negative, endless = "\x80\x80\x80\x80\x80\x40", "\x01", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
	for i := range data {
		for _, end := range []string{"", terabyte, negative, endless} {
			if _, whole := read(append(slices.Clone(data[:i]), end...)); whole && end == "" {
				t.Errorf("the first %d of %d bytes passed for an answer", i, len(data))
			}
		}
	}
}
