package power

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/billet/billet/internal/server/driver"
)

type ipmi struct {
	client   *client.Client
	firmware types.BIOSBootType
}

func ipmiOpener(uri *url.URL, account driver.Account) (func(context.Context) (session, error), error) {
	port, err := strconv.ParseUint(cmp.Or(uri.Port(), "623"), 10, 16)
	if err != nil {
		return nil, errors.New("the port in power_uri is above 65535")
	}
	options := uri.Query()
	// Naming the suites saves asking for them, which some BMCs never answer, and rules out the unencrypted ones.
	suites, knownSuite := map[string][]types.CipherSuiteID{"": {17, 3}, "3": {3}, "17": {17}}[options.Get("cipher")]
	firmware, knownFirmware := map[string]types.BIOSBootType{
		"": types.BIOSBootTypeEFI, "uefi": types.BIOSBootTypeEFI, "bios": types.BIOSBootTypeLegacy,
	}[options.Get("boot")]
	options.Del("cipher")
	options.Del("boot")
	if !knownSuite || !knownFirmware || len(options) > 0 {
		return nil, errors.New("power_uri takes cipher=3 or cipher=17, and boot=uefi or boot=bios")
	}
	return func(ctx context.Context) (session, error) {
		c, err := client.NewClient(uri.Hostname(), int(port), account.User, account.Password.Reveal())
		if err != nil {
			return nil, err
		}
		s := ipmi{c.WithCipherSuiteID(slices.Clone(suites)...).WithTimeout(4 * time.Second).WithRetry(2), firmware}
		if err := c.Connect(ctx); err != nil {
			s.close(ctx)
			return nil, err
		}
		return s, nil
	}, nil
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

func (s ipmi) close(ctx context.Context) { _ = s.client.Close(ctx) }
