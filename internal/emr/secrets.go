package emr

import (
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/emr/redact"
)

// notChecked lists what was given and can never be read back.
func notChecked(s *spec, secrets []redact.Secret) (paths []string) {
	add := func(path string, given bool) {
		if given && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	add("additional_info", s.AdditionalInfo != "")
	add("visible_to_all_users", !s.VisibleToAllUsers)
	add("kerberos_ad_domain_join_user", s.KerberosEnabled && s.ADDomainJoinUser != "")
	for _, secret := range slices.Concat(kerberosSecrets(s), secrets) {
		add(secret.Path, secret.Value != "")
	}
	return paths
}

func kerberosSecrets(s *spec) []redact.Secret {
	if !s.KerberosEnabled {
		return nil
	}
	return []redact.Secret{
		{Path: "kerberos_kdc_admin_password", Value: s.KDCAdminPassword.Reveal()},
		{Path: "kerberos_cross_realm_trust_principal_password", Value: s.CrossRealmPassword.Reveal()},
		{Path: "kerberos_ad_domain_join_password", Value: s.ADDomainJoinPassword.Reveal()},
	}
}

// refuseMissingSecrets keeps what export could not read back from being sent as it is.
func (p *planner) refuseMissingSecrets(secrets []redact.Secret, launching bool) {
	if launching && p.spec.KerberosEnabled && !p.spec.KDCAdminPassword.Given() {
		p.Refuse("kerberos_kdc_admin_password is needed to launch a cluster with Kerberos")
	}
	for _, secret := range secrets {
		if secret.Value == v1.Masked && (launching || strings.HasPrefix(secret.Path, "configurations_json")) {
			p.Refuse("%s is still the placeholder %s; put in the real value", secret.Path, v1.Masked)
		}
	}
}
