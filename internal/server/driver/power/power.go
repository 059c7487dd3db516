// Package power switches nodes on and off through their BMCs, over IPMI or Redfish.
package power

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/tenancy/site"
)

const (
	// answerLimit is how long a BMC may take to answer before it counts as dead.
	answerLimit = 20 * time.Second
	// switchLimit is how long a node may take to reach the state asked for.
	switchLimit = 2 * time.Minute
)

// session is one conversation with a BMC.
type session interface {
	// is is false both ways while the node is between the two states.
	is(ctx context.Context, on bool) (bool, error)
	bootFromNetwork(ctx context.Context) error
	turn(ctx context.Context, on bool) error
	close(ctx context.Context)
}

// BMC controls one node.
type BMC struct {
	// Host is its name or address.
	Host    string
	account driver.Account
	open    func(context.Context) (session, error)
}

// New returns the BMC at an address. It makes no call.
func New(address site.BMC, account driver.Account) *BMC {
	opener := ipmiOpener
	if address.Redfish {
		opener = redfishOpener
	}
	return &BMC{Host: address.Host, account: account, open: opener(address, account)}
}

// On reports whether the node is anything but off.
func (b *BMC) On(ctx context.Context) (bool, error) {
	var off bool
	err := b.talk(ctx, func(ctx context.Context, s session) (err error) {
		off, err = s.is(ctx, false)
		return err
	})
	return !off && err == nil, err
}

// Set cuts the power, or boots the node from the network, and returns once the BMC confirms it.
// A node that is in that state already is left alone.
func (b *BMC) Set(ctx context.Context, on bool) error {
	var done bool
	err := b.talk(ctx, func(ctx context.Context, s session) (err error) {
		if done, err = s.is(ctx, on); done || err != nil {
			return err
		}
		if on {
			if err := s.bootFromNetwork(ctx); err != nil {
				return fmt.Errorf("setting the boot device: %w", err)
			}
		}
		return s.turn(ctx, on)
	})
	if done || err != nil {
		return err
	}
	return driver.Await(ctx, switchLimit, time.Second, func(ctx context.Context) error {
		return b.talk(ctx, func(ctx context.Context, s session) error {
			if done, err := s.is(ctx, on); done || err != nil {
				return err
			}
			return errors.New("it took the command, but the power did not change")
		})
	})
}

func (b *BMC) talk(ctx context.Context, work func(context.Context, session) error) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	s, err := b.open(ctx)
	if err == nil {
		err = work(ctx, s)
		s.close(ctx)
	}
	if err != nil {
		return b.account.Scrub(fmt.Errorf("BMC %s: %w", b.Host, err))
	}
	return nil
}
