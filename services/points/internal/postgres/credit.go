package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gorm.io/gorm"

	"github.com/payonce/payonce/platform/database"
	"github.com/payonce/payonce/services/points/internal/points"
)

// Credit applies each credit whose reference is new, and returns an outcome for each, in order.
func (l *Ledger) Credit(ctx context.Context, source points.Source, credits []points.Credit) ([]points.Outcome, error) {
	return call(ctx, l, func(db *gorm.DB) ([]points.Outcome, error) {
		if database.Distributed(db) {
			return creditEachMerchant(db, source, credits)
		}
		return credit(db, source, credits)
	})
}

// creditEachMerchant keeps each transaction on one Citus worker, and goes on past a merchant whose worker is down.
func creditEachMerchant(db *gorm.DB, source points.Source, credits []points.Credit) (_ []points.Outcome, failures error) {
	results := map[string][]points.Outcome{}
	for merchantID, own := range byMerchant(credits, merchantOfCredit) {
		var err error
		results[merchantID], err = credit(db, source, own)
		failures = errors.Join(failures, err)
	}
	if failures != nil {
		return nil, failures
	}
	outcomes := make([]points.Outcome, len(credits))
	for i, credit := range credits {
		own := results[credit.MerchantID]
		outcomes[i], results[credit.MerchantID] = own[0], own[1:]
	}
	return outcomes, nil
}

func merchantOfCredit(c points.Credit) string { return c.MerchantID }

// maxChanges bounds a transaction that may have to open an account for each credit. A call that
// runs out of time keeps the parts that it committed, so its retry gets further.
const maxChanges = 125

// credit takes one statement when every credit is fresh and new, and a second to judge repeats.
func credit(db *gorm.DB, source points.Source, credits []points.Credit) ([]points.Outcome, error) {
	if len(credits) > maxChanges && !allFresh(credits) {
		return creditInHalves(db, source, credits)
	}
	result, err := applyCredits(db, source, credits)
	if errors.Is(err, points.ErrBalanceOverflow) {
		return creditInHalves(db, source, credits)
	}
	if err != nil {
		return nil, err
	}
	// Should this fail, whoever next reads or changes the account settles it.
	for _, who := range result.unsettled {
		if err := settle(db, who); err != nil {
			return nil, err
		}
	}

	outcomes := make([]points.Outcome, len(credits))
	var repeated []points.Key
	for i, written := range result.wrote(credits) {
		if written {
			outcomes[i] = points.Applied
		} else {
			repeated = append(repeated, credits[i].Key)
		}
	}
	if len(repeated) == 0 {
		return outcomes, nil
	}

	// This cannot be part of the first statement, whose snapshot hides the entries of a
	// concurrent batch that it waited for.
	entries, err := findEntries(db, source, repeated)
	if err != nil {
		return nil, err
	}
	stored := make(map[points.Key]points.Entry, len(entries))
	for _, entry := range entries {
		stored[entry.Key] = entry
	}
	for i, credit := range credits {
		if outcomes[i] == points.Applied {
			continue
		}
		entry, found := stored[credit.Key]
		if !found {
			return nil, errEntryLost
		}
		outcomes[i] = entry.Repeat(credit)
	}
	return outcomes, nil
}

// creditInHalves divides a batch that is too much work, or that overflows a balance. It narrows an
// overflow down to the credits that cause it, and applies the rest.
func creditInHalves(db *gorm.DB, source points.Source, credits []points.Credit) ([]points.Outcome, error) {
	if len(credits) == 1 {
		return []points.Outcome{points.BalanceOverflow}, nil
	}
	var outcomes []points.Outcome
	for half := range slices.Chunk(credits, (len(credits)+1)/2) {
		part, err := credit(db, source, half)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, part...)
	}
	return outcomes, nil
}

// applyCredits writes the credits that are new. On plain Postgres, fresh ones need one statement and nothing else.
func applyCredits(db *gorm.DB, source points.Source, credits []points.Credit) (result appended, err error) {
	if allFresh(credits) && !database.Distributed(db) {
		return appendFresh(db, source, credits)
	}
	err = changeAccounts(db, func(tx *gorm.DB) error {
		if result, err = appendEntries(tx, source, credits); err != nil {
			return err
		}
		var changes []points.Credit
		for i, written := range result.wrote(credits) {
			if written && !credits[i].Fresh() {
				changes = append(changes, credits[i])
			}
		}
		for merchantID, own := range byMerchant(changes, merchantOfCredit) {
			if err := applyChanges(tx, source, merchantID, own); err != nil {
				return err
			}
		}
		return nil
	})
	if erased, ok := errors.AsType[erasedError](err); ok {
		return applyCredits(db, source, erased.follow(credits))
	}
	return result, err
}

func allFresh(credits []points.Credit) bool {
	return !slices.ContainsFunc(credits, func(c points.Credit) bool { return !c.Fresh() })
}

const balancesSQL = `
SELECT balance.*
FROM (SELECT DISTINCT * FROM unnest(?::text[])) AS wanted (customer_id),
LATERAL (
    SELECT ` + balanceColumns + ` FROM balances
    WHERE merchant_id = ? AND customer_id = wanted.customer_id LIMIT 1
) AS balance`

// applyChanges makes the lots follow one merchant's credits that this transaction has just added to the balances.
func applyChanges(tx *gorm.DB, source points.Source, merchantID string, credits []points.Credit) error {
	var rows []balanceRow
	err := tx.Raw(balancesSQL, database.Column(credits, func(c points.Credit) string { return c.CustomerID }), merchantID).Find(&rows).Error
	if err != nil {
		return fmt.Errorf("read balances: %w", err)
	}
	var payments []points.Key
	for _, credit := range credits {
		if source == points.SourcePayment {
			payments = append(payments, points.Key{MerchantID: credit.MerchantID, Reference: credit.Payment()})
		}
	}
	earnings, err := findEarnings(tx, payments)
	if err != nil {
		return err
	}
	if err := checkErased(credits, earnings); err != nil {
		return err
	}
	byCustomer := map[customer][]points.Credit{}
	for _, credit := range credits {
		// A capture that lasts turns out to be fresh. Its points must be in the account when that
		// is opened, since a take-back that came before it is then moved onto them.
		if !earnings[credit.MerchantID].EarnedBy(credit) {
			byCustomer[customerOf(credit)] = append(byCustomer[customerOf(credit)], credit)
		}
	}
	for _, row := range rows {
		own := byCustomer[row.customer()]
		mayExpire := source == points.SourcePayment && slices.ContainsFunc(own, earnings[row.MerchantID].MayExpire)
		if len(own) == 0 || row.plain() && !mayExpire {
			continue
		}
		if err := applyToAccount(tx, row, source, own); err != nil {
			return err
		}
	}
	return nil
}

func applyToAccount(tx *gorm.DB, row balanceRow, source points.Source, credits []points.Credit) error {
	need := needs{credits: credits}
	for _, credit := range credits {
		if credit.Points == math.MinInt64 { // It has no opposite.
			return points.ErrBalanceOverflow
		}
		row.Balance -= credit.Points
		need.taking = addCapped(need.taking, max(-credit.Points, 0))
	}
	account, err := openAccount(tx, row, need)
	if err != nil {
		return err
	}
	for _, credit := range credits {
		account.Apply(source, credit)
	}
	return account.save(tx)
}
