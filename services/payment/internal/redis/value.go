package redis

import (
	"bytes"
	"errors"

	"github.com/google/uuid"

	"github.com/payonce/payonce/services/payment/internal/engine"
	"github.com/payonce/payonce/services/payment/internal/payment"
)

// A value's first byte says what it is. A marker goes on with its owner's token. An answer goes on
// with the fields in answer.go, and ends with a checksum. A replica takes a tag that it does not know
// for a miss, so a new tag makes a change to those fields safe in a rolling update.
const (
	tagMarker = 'M'
	tagAnswer = '5'

	markerSize = 1 + len(uuid.UUID{})
	// usualAnswerSize holds the answer to a plain confirm.
	usualAnswerSize = 640
)

var errDamaged = errors.New("a cached answer is damaged, or belongs to another key")

func encodeMarker(token uuid.UUID) []byte { return append([]byte{tagMarker}, token[:]...) }

func (s slot) encodeAnswer(answer payment.StoredKey) []byte {
	writer := codec{data: append(make([]byte, 0, usualAnswerSize), tagAnswer)}
	writer.answer(&answer)
	sum := s.checksum(writer.data)
	return append(writer.data, sum[:]...)
}

// decode says what a value means to the request whose own marker is given.
func (s slot) decode(value, ownMarker []byte) (answer payment.StoredKey, state engine.CacheState, err error) {
	switch {
	case len(value) == markerSize && value[0] == tagMarker && !bytes.Equal(value, ownMarker):
		return answer, engine.CacheBusy, nil
	case len(value) == 0 || value[0] != tagAnswer:
		return answer, engine.CacheMiss, nil
	}
	end := len(value) - checksumSize
	if end < 1 || s.checksum(value[:end]) != [checksumSize]byte(value[end:]) {
		return answer, engine.CacheMiss, errDamaged
	}
	reader := codec{reading: true, data: value[1:end]}
	if reader.answer(&answer); !reader.readAll() {
		return payment.StoredKey{}, engine.CacheMiss, errors.New("a cached answer does not fit its tag")
	}
	if !answer.Final() {
		return payment.StoredKey{}, engine.CacheMiss, errors.New("a cached answer is not final")
	}
	return answer, engine.CacheHit, nil
}
