package payment

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/google/uuid"
)

// RPC is the namespace of an idempotency key.
type RPC string

// The namespaces.
const (
	RPCConfirm RPC = "confirm"
	RPCCapture RPC = "capture"
	RPCRefund  RPC = "refund"
)

// Key is an idempotency key with its scope.
type Key struct {
	Merchant string
	RPC      RPC
	Value    string
}

// Fingerprint tells a retry from another request under the same key. It is a version byte and 128
// bits of SHA-256. The zero value matches every request. A cancel that came first leaves it, and so does an erasure.
type Fingerprint [17]byte

// fingerprintV1 is stored for good. A new version must still compute this one for old keys.
const fingerprintV1 = 1

func fingerprintOf(fields ...string) Fingerprint {
	input := make([]byte, 0, 256)
	for _, field := range fields {
		input = binary.BigEndian.AppendUint32(input, uint32(len(field)))
		input = append(input, field...)
	}
	sum := sha256.Sum256(input)
	fingerprint := Fingerprint{fingerprintV1}
	copy(fingerprint[1:], sum[:])
	return fingerprint
}

// Claim ties a key to the operation that will answer it.
type Claim struct {
	Key         Key
	Fingerprint Fingerprint
	OperationID uuid.UUID
}

// StoredKey is what is stored under a key: a refusal, or an operation and its payment.
type StoredKey struct {
	Fingerprint Fingerprint
	Refusal     *Error
	Payment     *Payment
	OperationID uuid.UUID
	// RefusalTime is known only for a refusal that was read from Postgres. It is not cached.
	RefusalTime time.Time
}

// Final reports whether the key has its final answer.
func (k StoredKey) Final() bool {
	if k.Refusal != nil {
		return true
	}
	if k.Payment == nil {
		return false
	}
	op := k.Payment.Operation(k.OperationID)
	return op != nil && !op.Open()
}

// WaitsForBuyer reports whether the key has the one answer that is OK and not final.
func (k StoredKey) WaitsForBuyer() bool {
	return k.Payment != nil && k.Payment.Status() == StatusActionRequired
}

// Matches reports whether a request with the fingerprint is a retry of the one that took the key.
func (k StoredKey) Matches(fingerprint Fingerprint) bool {
	return k.Fingerprint == fingerprint || k.Fingerprint == Fingerprint{}
}

// PaymentID names the payment that the key is about, or is uuid.Nil.
func (k StoredKey) PaymentID() uuid.UUID {
	if k.Refusal != nil {
		return k.Refusal.PaymentID
	}
	return k.Payment.ID
}

// FinalAnswer reduces a key that is Final to its answer: a refusal, or the payment at the moment of success.
func (k StoredKey) FinalAnswer() StoredKey {
	if k.Refusal != nil {
		return k
	}
	op := k.Payment.Operation(k.OperationID)
	p := k.Payment.asSettled(op)
	if refusal := p.refusalFor(op); refusal != nil {
		return StoredKey{Fingerprint: k.Fingerprint, Refusal: refusal}
	}
	return StoredKey{Fingerprint: k.Fingerprint, Payment: p, OperationID: op.ID}
}

// refusalFor says why the request behind a settled operation is not answered OK, or returns nil.
func (p *Payment) refusalFor(op *Operation) *Error {
	switch op.Kind {
	case KindCharge, KindAuthorize:
		switch {
		case p.CancelRequested():
			return Canceled(p.ID)
		case op.Attempt == 0 && p.PointsSpent() == 0:
			return Refuse(ReasonInsufficientPoints, p.ID, "%s, so nothing was spent or charged; use a new key to pay", op.Failure.Message)
		case op.State == StateAbandoned:
			return Expired(p.ID)
		case op.State == StateDeclined:
			return declined(ReasonPaymentDeclined, p.ID, "charge", op.Failure, "try another card under a new key")
		}
	case KindCapture:
		switch {
		case p.CancelRequested():
			return Canceled(p.ID)
		case op.Failure.HoldEnded:
			return declined(ReasonCaptureDeclined, p.ID, "capture", op.Failure, "the hold has gone, so confirm again under a new key")
		case !op.Approved():
			return declined(ReasonCaptureDeclined, p.ID, "capture", op.Failure, "the hold is still there; capture under a new key, or cancel")
		}
	case KindVoid, KindLapse, KindSpendPoints, KindReturnPoints: // No key names these.
	case KindRefund:
		if !op.Approved() {
			return declined(ReasonRefundDeclined, p.ID, "refund", op.Failure, "to try again, use a new key")
		}
	}
	return nil
}
