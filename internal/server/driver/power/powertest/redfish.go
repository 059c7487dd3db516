// Package powertest is a stand-in for a BMC: a Redfish service with one ComputerSystem, strict about ETags and allowed values.
package powertest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// System is the path of the ComputerSystem.
const System = "/redfish/v1/Systems/node"

const (
	resetAction = System + "/Actions/ComputerSystem.Reset"
	settings    = System + "/Settings"
)

// BMC is the service. Once it serves, its fields are reached through With.
type BMC struct {
	User, Password string
	// Power is a PowerState. Target and Enabled are the boot source override.
	Power, Target, Enabled string
	// ResetTypes and Overrides are the values allowed.
	ResetTypes, Overrides []string
	// Siblings are the paths of further systems.
	Siblings []string
	// Staged makes the boot source writable only at the settings resource.
	Staged bool
	// Broken makes every reply a failure that repeats the caller's password.
	Broken bool
	// Reset, if set, is told of each reset that is carried out.
	Reset func(resetType string)

	mutex   sync.Mutex
	version int
}

// New returns the BMC of a node that is off.
func New(user, password string) *BMC {
	return &BMC{
		User: user, Password: password, Power: "Off", Target: "None", Enabled: "Disabled",
		ResetTypes: []string{"On", "ForceOff"}, Overrides: []string{"Disabled", "Once", "Continuous"},
	}
}

// With runs work between two requests.
func (b *BMC) With(work func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	work()
}

type object = map[string]any

func link(path string) object { return object{"@odata.id": path} }

func (b *BMC) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	status, body := b.answer(r)
	w.Header().Set("Content-Type", "application/json")
	if strings.HasPrefix(r.URL.Path, System) {
		w.Header().Set("ETag", b.etag())
	}
	w.WriteHeader(status)
	if body != nil {
		_ = json.NewEncoder(w).Encode(body)
	}
}

func (b *BMC) etag() string { return fmt.Sprintf(`W/"%d"`, b.version) }

func refusal(status int, message string) (int, object) {
	return status, object{"error": object{"code": "Base.1.8.GeneralError", "message": message}}
}

func (b *BMC) answer(r *http.Request) (int, object) {
	user, password, _ := r.BasicAuth()
	route, match := r.Method+" "+strings.TrimSuffix(r.URL.Path, "/"), r.Header.Get("If-Match")
	switch {
	case route == "GET /redfish/v1":
		return http.StatusOK, object{"@odata.id": "/redfish/v1/", "RedfishVersion": "1.15.0", "Systems": link("/redfish/v1/Systems")}
	case b.Broken:
		return refusal(http.StatusInternalServerError, "cannot serve "+user+":"+password)
	case user != b.User || password != b.Password:
		return refusal(http.StatusUnauthorized, "wrong user name or password")
	case match != "" && match != b.etag():
		return refusal(http.StatusPreconditionFailed, "the ETag is out of date")
	case route == "GET /redfish/v1/Systems":
		members := []object{link(System)}
		for _, path := range b.Siblings {
			members = append(members, link(path))
		}
		return http.StatusOK, object{"Members": members, "Members@odata.count": len(members)}
	case route == "GET "+System, route == "GET "+settings, r.Method == http.MethodGet && slices.Contains(b.Siblings, r.URL.Path):
		return http.StatusOK, object{
			"@odata.id": r.URL.Path, "PowerState": b.Power, "@Redfish.Settings": object{"SettingsObject": link(settings)},
			"Boot":    object{"BootSourceOverrideTarget": b.Target, "BootSourceOverrideEnabled": b.Enabled},
			"Actions": object{"#ComputerSystem.Reset": object{"target": resetAction, "ResetType@Redfish.AllowableValues": b.ResetTypes}},
		}
	case r.Method == http.MethodPatch && match == "":
		return refusal(http.StatusPreconditionRequired, "If-Match is required")
	case route == "PATCH "+System && !b.Staged, route == "PATCH "+settings && b.Staged:
		return b.patch(r)
	case route == "POST "+resetAction:
		return b.reset(r)
	}
	return refusal(http.StatusNotFound, "no such resource")
}

func decode(r *http.Request, into any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into) == nil
}

func (b *BMC) patch(r *http.Request) (int, object) {
	var change struct {
		Boot struct{ BootSourceOverrideTarget, BootSourceOverrideEnabled string }
	}
	if !decode(r, &change) || !slices.Contains(b.Overrides, change.Boot.BootSourceOverrideEnabled) {
		return refusal(http.StatusBadRequest, "the value is not in the list")
	}
	b.Target, b.Enabled = change.Boot.BootSourceOverrideTarget, change.Boot.BootSourceOverrideEnabled
	b.version++
	return http.StatusNoContent, nil
}

func (b *BMC) reset(r *http.Request) (int, object) {
	var action struct{ ResetType string }
	if !decode(r, &action) || !slices.Contains(b.ResetTypes, action.ResetType) {
		return refusal(http.StatusBadRequest, "the value is not in the list")
	}
	next := map[string]string{"On": "On", "ForceOn": "On", "ForceOff": "Off"}[action.ResetType]
	if next == b.Power {
		return refusal(http.StatusConflict, "the system is already "+next)
	}
	b.Power = next
	b.version++
	if b.Reset != nil {
		b.Reset(action.ResetType)
	}
	return http.StatusNoContent, nil
}
