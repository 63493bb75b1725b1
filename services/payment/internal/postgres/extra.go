package postgres

import (
	"bytes"
	"encoding/json"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/payonce/payonce/services/payment/internal/payment"
)

// extra is the column operations.extra. Its names are a stored format: add to them, and change none.
type extra struct {
	Failovers      []payment.Failover `json:"failovers,omitempty"`
	Input          payment.Input      `json:"input,omitzero"`
	Action         payment.Action     `json:"action,omitzero"`
	Installments   int32              `json:"installments,omitempty"`
	HoldEnd        time.Time          `json:"hold_end,omitzero"`
	HoldEnded      bool               `json:"hold_ended,omitempty"`
	Bonus          int64              `json:"bonus,omitempty"`
	PointsToReturn int64              `json:"points_to_return,omitempty"`
	AfterClosing   bool               `json:"after_closing,omitempty"`
}

// pointsToReturnSQL reads that field of the operation o.
const pointsToReturnSQL = `coalesce((o.extra ->> 'points_to_return')::bigint, 0)`

func extraOf(op *payment.Operation) extra {
	return extra{
		Failovers: op.Failovers, Input: op.Input, Action: op.Wait.Action, Bonus: op.Bonus, PointsToReturn: op.PointsToReturn,
		Installments: op.Receipt.Details.Installments, HoldEnd: op.Receipt.HoldEnd, HoldEnded: op.Failure.HoldEnded,
	}
}

func (e extra) addTo(op *payment.Operation) {
	op.Bonus, op.PointsToReturn = e.Bonus, e.PointsToReturn
	op.Failovers, op.Input, op.Wait.Action = e.Failovers, e.Input, e.Action
	op.Receipt.Details.Installments, op.Receipt.HoldEnd, op.Failure.HoldEnded = e.Installments, e.HoldEnd, e.HoldEnded
}

// mustEncode returns NULL if there is nothing in it. It panics only for a time
// beyond the year 9999, and the gateway's times are checked.
func (e extra) mustEncode() pgtype.Text {
	if reflect.ValueOf(e).IsZero() {
		return pgtype.Text{}
	}
	encoded, err := json.Marshal(e)
	if err != nil {
		panic(err)
	}
	return jsonText(encoded)
}

// decodeExtra fails on a name that it does not know: a later version wrote it, and it may matter.
func decodeExtra(encoded []byte) (e extra, err error) {
	if encoded == nil {
		return e, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&e)
	return e, err
}
