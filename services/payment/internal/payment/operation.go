package payment

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

// Kind says what an operation asks for.
type Kind string

// The kinds of operation.
const (
	KindCharge    Kind = "CHARGE"
	KindAuthorize Kind = "AUTHORIZE"
	KindCapture   Kind = "CAPTURE"
	// KindVoid releases a hold, or closes the account of a deposit that was reversed.
	KindVoid   Kind = "VOID"
	KindRefund Kind = "REFUND"
	// KindLapse is the wait for a hold to end, and is open for exactly as long as the hold lives.
	// Nothing is sent for it: the gateway is only asked.
	KindLapse Kind = "LAPSE"
	// The points service runs these two, and their amounts are points.
	KindSpendPoints  Kind = "SPEND_POINTS"
	KindReturnPoints Kind = "RETURN_POINTS"
)

// Kinds lists every kind that this version knows.
func Kinds() []Kind {
	return []Kind{KindCharge, KindAuthorize, KindCapture, KindVoid, KindRefund, KindLapse, KindSpendPoints, KindReturnPoints}
}

// Origin says what started an operation.
type Origin string

// The origins of an operation.
const (
	OriginAPI     Origin = "API"
	OriginCancel  Origin = "CANCEL"
	OriginGateway Origin = "GATEWAY"
	// OriginPayonce is what follows by itself: a return of points after a refund or a failure.
	OriginPayonce Origin = "PAYONCE"
)

// State is where an operation stands. Every state but StateOpen is final.
type State string

// The states of an operation.
const (
	StateOpen     State = "OPEN"
	StateApproved State = "APPROVED"
	StateDeclined State = "DECLINED"
	// StateAbandoned was never executed, and stopped trying: at its expiry time, on a cancel, or,
	// for a lapse, because the hold ended another way.
	StateAbandoned State = "ABANDONED"
)

// Operation is one thing that payonce asks of a gateway, or of the points service. One engine runs every kind.
type Operation struct {
	ID      uuid.UUID
	Kind    Kind
	Origin  Origin
	Amount  int64
	Reason  string
	Actor   string
	Gateway string
	// Ledger names the books that Gateway kept when the first attempt there began, if it could say.
	// Only a payment's first operation has it.
	Ledger string
	// Trace is the W3C traceparent of the request, which the later points credit links to.
	Trace      string
	CreateTime time.Time
	// StartVersion is the payment's version once this operation was added.
	StartVersion int64
	// Attempt counts from 1. It grows only after the gateway has closed the one before. It is 0
	// for a charge that has not begun, because its points are spent first.
	Attempt int32
	// Failovers are the gateways that were left before Gateway, oldest first.
	Failovers []Failover

	// Bonus is the points that the first operation earns beyond its rate.
	Bonus int64
	// PointsToReturn is what a refund gives back of the payment's spend, once it is approved.
	PointsToReturn int64

	// Input and Wait hold secrets. They are dropped when the operation settles, and never cached.
	Input Input
	Wait  Wait

	Settlement
}

// Input is what the caller gave for the gateway alone.
type Input struct {
	Options      map[string]string `json:"options,omitempty"`
	SavedMethods []SavedMethod     `json:"saved_methods,omitempty"`
	AllowAction  bool              `json:"allow_action,omitempty"`
	ReturnURL    string            `json:"return_url,omitempty"`
}

// SavedMethod is one gateway's token for a saved card.
type SavedMethod struct {
	Gateway     string `json:"gateway"`
	Token       string `json:"token"`
	CustomerRef string `json:"customer_ref,omitempty"`
}

// SavedMethod returns the card's token at a gateway, if it has one.
func (in Input) SavedMethod(gateway string) (SavedMethod, bool) {
	i := slices.IndexFunc(in.SavedMethods, func(m SavedMethod) bool { return m.Gateway == gateway })
	if i < 0 {
		return SavedMethod{}, false
	}
	return in.SavedMethods[i], true
}

// Wait is the time for which it is normal that an operation has no outcome.
type Wait struct {
	// Until is zero for an operation that has never waited.
	Until time.Time
	// Action is what the buyer has to do. It is zero if a bank or a hold is waited for.
	Action Action
}

// Action is one of a page, a secret for the gateway's script, or an account to transfer to.
type Action struct {
	RedirectURL   string `json:"redirect_url,omitempty"`
	ClientSecret  string `json:"client_secret,omitempty"`
	Bank          string `json:"bank,omitempty"`
	AccountNumber string `json:"account_number,omitempty"`
	AccountHolder string `json:"account_holder,omitempty"`
}

// Settlement is the part of an operation that is written once, when its outcome is known.
type Settlement struct {
	State   State
	Receipt Receipt
	Failure Failure
	// Points is what a charge or a capture earned, or, negative, what a refund took back.
	Points int64
	// SettleVersion is the payment's version once this operation settled, or 0.
	SettleVersion int64
	SettleTime    time.Time
}

// Receipt is the gateway's proof that it did as it was asked.
type Receipt struct {
	TransactionID  string
	ApprovalNumber string
	URL            string
	Time           time.Time
	Details        Details
	// HoldEnd is when a hold lapses.
	HoldEnd time.Time
}

// Details says how the buyer paid.
type Details struct {
	Method       string
	CardBrand    string
	CardLast4    string
	Installments int32
}

// Failure says why no money moved.
type Failure struct {
	Code    string
	Message string
	// HoldEnded says that a declined capture found its hold gone.
	HoldEnded bool
}

// Open reports whether the operation has no outcome yet.
func (o *Operation) Open() bool { return o.State == StateOpen }

// Approved reports whether the gateway did as it was asked.
func (o *Operation) Approved() bool { return o.State == StateApproved }

// Waiting reports whether an open operation is still within its normal wait.
func (o *Operation) Waiting(now time.Time) bool { return o.Open() && now.Before(o.Wait.Until) }

func (o *Operation) takesMoney() bool { return o.Kind == KindCharge || o.Kind == KindCapture }

func (o *Operation) neededBuyer() bool { return o.Wait.Action != Action{} }

// Current names the attempt that the operation is on.
func (o *Operation) Current() Attempt { return Attempt{OperationID: o.ID, Number: o.Attempt} }
