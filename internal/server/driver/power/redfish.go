package power

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/common"
	"github.com/stmcginnis/gofish/redfish"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/tenancy/site"
)

type redfishSystem struct{ *redfish.ComputerSystem }

func redfishOpener(address site.BMC, account driver.Account) func(context.Context) (session, error) {
	// A service that compresses a reply may give it an ETag that it will not take back.
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: account.TLS, DisableKeepAlives: true, DisableCompression: true}}
	return func(ctx context.Context) (session, error) {
		// Basic authentication, because a BMC has few sessions and a killed server would leak one.
		api, err := gofish.ConnectContext(ctx, gofish.ClientConfig{
			Endpoint: "https://" + net.JoinHostPort(address.Host, strconv.Itoa(address.Port)), HTTPClient: web,
			BasicAuth: true, Username: account.User, Password: account.Password.Reveal(),
		})
		if err != nil {
			return nil, err
		}
		system, err := findSystem(api, address.System)
		return redfishSystem{system}, err
	}
}

func findSystem(api *gofish.APIClient, path string) (*redfish.ComputerSystem, error) {
	if path != "" {
		return redfish.GetComputerSystem(api, path)
	}
	systems, err := api.Service.Systems()
	if err != nil {
		return nil, err
	}
	if len(systems) != 1 {
		return nil, fmt.Errorf("it manages %d systems; add the node's path to power_uri, such as /redfish/v1/Systems/1", len(systems))
	}
	// Read again, for the ETag that some services demand with a PATCH.
	return redfish.GetComputerSystem(api, systems[0].ODataID)
}

func (s redfishSystem) is(_ context.Context, on bool) (bool, error) {
	if on {
		return s.PowerState == redfish.OnPowerState, nil
	}
	return s.PowerState == redfish.OffPowerState, nil
}

func (s redfishSystem) bootFromNetwork(context.Context) error {
	refusal := overrideBoot(s.ComputerSystem)
	// Some services take the change only at the system's settings resource.
	var annotations struct {
		Settings common.Settings `json:"@Redfish.Settings"`
	}
	if refusal == nil || json.Unmarshal(s.RawData, &annotations) != nil || annotations.Settings.SettingsObject == "" {
		return refusal
	}
	settings, err := redfish.GetComputerSystem(s.GetClient(), annotations.Settings.SettingsObject.String())
	if err != nil {
		return err
	}
	return overrideBoot(settings)
}

func overrideBoot(system *redfish.ComputerSystem) error {
	boot := redfish.Boot{
		BootSourceOverrideTarget:  redfish.PxeBootSourceOverrideTarget,
		BootSourceOverrideEnabled: redfish.ContinuousBootSourceOverrideEnabled,
	}
	if system.SetBoot(boot) == nil {
		return nil
	}
	// A service need not offer Continuous.
	boot.BootSourceOverrideEnabled = redfish.OnceBootSourceOverrideEnabled
	return system.SetBoot(boot)
}

func (s redfishSystem) turn(_ context.Context, on bool) error {
	// The ETag is the system's, not the action's, and setting the boot device has outdated it.
	s.DisableEtagMatch(true)
	switch {
	case !on:
		return s.Reset(redfish.ForceOffResetType)
	case s.PowerState == redfish.PoweringOnPowerState:
		return nil
	case slices.Contains(s.SupportedResetTypes, redfish.ForceOnResetType) && !slices.Contains(s.SupportedResetTypes, redfish.OnResetType):
		return s.Reset(redfish.ForceOnResetType)
	default:
		return s.Reset(redfish.OnResetType)
	}
}

func (redfishSystem) close(context.Context) {}
