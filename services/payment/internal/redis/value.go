package redis

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/payonce/payonce/services/payment/internal/engine"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

// A value's first byte says what it is. A marker goes on with its owner's token. An answer goes on
// with a payment.StoredKey as MessagePack arrays, and ends with a checksum. The arrays have no field
// names, so any change to that type needs a new tag. A replica takes a tag that it does not know for
// a miss, which makes the change safe in a rolling update.
const (
	tagMarker = 'M'
	tagAnswer = '4'

	markerSize = 1 + len(uuid.UUID{})
)

var errDamaged = errors.New("a cached answer is damaged, or belongs to another key")

func encodeMarker(token uuid.UUID) []byte { return append([]byte{tagMarker}, token[:]...) }

func (s slot) encodeAnswer(answer payment.StoredKey) ([]byte, error) {
	value := bytes.NewBuffer(append(make([]byte, 0, 768), tagAnswer))
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(value)
	encoder.UseArrayEncodedStructs(true)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(&answer); err != nil {
		return nil, err
	}
	sum := s.checksum(value.Bytes())
	return append(value.Bytes(), sum[:]...), nil
}

// decode says what a value means to the request whose own marker is given.
func (s slot) decode(value, ownMarker []byte) (answer payment.StoredKey, state engine.CacheState, err error) {
	switch {
	case len(value) == markerSize && value[0] == tagMarker && !bytes.Equal(value, ownMarker):
		return answer, engine.CacheBusy, nil
	case len(value) == 0 || value[0] != tagAnswer:
		return answer, engine.CacheMiss, nil
	}
	// The decoder allocates what a length tells it to, so it sees only bytes that a replica wrote.
	end := len(value) - checksumSize
	if end < 1 || s.checksum(value[:end]) != [checksumSize]byte(value[end:]) {
		return answer, engine.CacheMiss, errDamaged
	}
	if err := msgpack.Unmarshal(value[1:end], &answer); err != nil {
		return payment.StoredKey{}, engine.CacheMiss, fmt.Errorf("decode a cached answer: %w", err)
	}
	if !answer.Final() {
		return payment.StoredKey{}, engine.CacheMiss, errors.New("a cached answer is not final")
	}
	return answer, engine.CacheHit, nil
}
