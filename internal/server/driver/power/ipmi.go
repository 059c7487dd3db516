package power

import (
	"context"
	"slices"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/tenancy/site"
)

type ipmi struct {
	client   *client.Client
	firmware types.BIOSBootType
}

func ipmiOpener(address site.BMC, account driver.Account) func(context.Context) (session, error) {
	// Naming the suites saves asking for them, which some BMCs never answer, and rules out the unencrypted ones.
	suites, firmware := []types.CipherSuiteID{17, 3}, types.BIOSBootTypeEFI
	if address.Cipher != 0 {
		suites = []types.CipherSuiteID{types.CipherSuiteID(address.Cipher)}
	}
	if address.BIOS {
		firmware = types.BIOSBootTypeLegacy
	}
	return func(ctx context.Context) (session, error) {
		c, err := client.NewClient(address.Host, address.Port, account.User, account.Password.Reveal())
		if err != nil {
			return nil, err
		}
		s := ipmi{c.WithCipherSuiteID(slices.Clone(suites)...).WithTimeout(4 * time.Second).WithRetry(2), firmware}
		if err := c.Connect(ctx); err != nil {
			s.close(ctx)
			return nil, err
		}
		return s, nil
	}
}

func (s ipmi) is(ctx context.Context, on bool) (bool, error) {
	status, err := s.client.GetChassisStatus(ctx)
	return err == nil && status.PowerIsOn == on, err
}

func (s ipmi) bootFromNetwork(ctx context.Context) error {
	return s.client.SetBootDevice(ctx, types.BootDeviceSelectorForcePXE, s.firmware, true)
}

func (s ipmi) turn(ctx context.Context, on bool) error {
	control := chassis.ChassisControlPowerDown
	if on {
		control = chassis.ChassisControlPowerUp
	}
	_, err := s.client.ChassisControl(ctx, control)
	return err
}

// close is brief, since a BMC that refused the login does not answer it.
func (s ipmi) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = s.client.Close(ctx)
}
