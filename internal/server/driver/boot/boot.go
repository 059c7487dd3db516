package boot

import (
	"context"
	"fmt"
	"time"

	"github.com/billet/billet/internal/server/driver"
)

// Boot is one expected boot of one node.
type Boot struct {
	mac, token string
	// started is closed when the node has fetched its script, and with it the token.
	started chan struct{}
	// ended is closed when the token is spent: on the report, or on a fault.
	ended  chan struct{}
	record driver.WipeRecord
	fault  error
}

// Await returns what the node found. The record's times are not set.
func (b *Boot) Await(ctx context.Context, toStart, toReport time.Duration) (driver.WipeRecord, error) {
	err := await(ctx, b.started, toStart, "the node did not boot from the Quarantine network")
	if err == nil {
		err = await(ctx, b.ended, toReport, "the node did not report its wipe")
	}
	if err != nil {
		return driver.WipeRecord{}, err
	}
	return b.record, b.fault
}

func await(ctx context.Context, event <-chan struct{}, limit time.Duration, complaint string) error {
	select {
	case <-event:
		return nil
	case <-time.After(limit):
		return fmt.Errorf("%s within %v", complaint, limit)
	case <-ctx.Done():
		return ctx.Err()
	}
}
