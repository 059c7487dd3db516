package controlplane_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox/cdpsim"
	"github.com/billet/billet/internal/sandbox/standin"
)

type vars = map[string]string

// user is a home folder and an environment, with nothing of the real ones.
type user struct {
	credentials, config string
	vars                vars
	isolated            bool
	connection          v1.CDPConnection
}

// call makes one request of handler, and returns it as it was sent.
func (u user) call(t *testing.T, handler http.Handler) (sent *http.Request, err error) {
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".cdp"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".cdp", "credentials"), []byte(u.credentials), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".cdp", "config"), []byte(u.config), 0o600))
	access := engine.Access{Isolated: u.isolated, Vars: vars{"HOME": home}}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "CDP_") {
			access.Vars[name] = ""
		}
	}
	maps.Copy(access.Vars, u.vars)
	access.Transport = standin.Transport{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent = r
		handler.ServeHTTP(w, r)
	})}
	client, err := new(controlplane.Dialer).Connect(access, u.connection)
	if err == nil {
		_, err = client.Environments().List(t.Context(), controlplane.Ref{})
	}
	return sent, err
}

func anyone(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }

// keys returns a new key of each sort as users have it, and a stand-in that knows them by the same names.
func keys(t *testing.T) (map[string]string, *cdpsim.Sim) {
	public, edKey, _ := ed25519.GenerateKey(rand.Reader)
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P521(), rand.Reader)
	sim := cdpsim.New(new(standin.Store))
	sim.Keys = map[string]crypto.PublicKey{"ed25519": public, "rsa": rsaKey.Public(), "ecdsa": ecKey.Public()}
	texts := map[string]string{"ed25519": base64.StdEncoding.EncodeToString(edKey.Seed()) + "\n"}
	for name, key := range map[string]any{"rsa": rsaKey, "ecdsa": ecKey} {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		require.NoError(t, err)
		texts[name] = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	}
	return texts, sim
}

func TestKeysAsPeopleSaveThem(t *testing.T) {
	texts, sim := keys(t)
	utf16, crlf := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder(), strings.NewReplacer("\n", "\r\n")
	for id, key := range texts {
		oneLine := strings.ReplaceAll(key, "\n", `\n`)
		clean := "[default]\ncdp_access_key_id = " + id + "\ncdp_private_key = " + oneLine + "\n"
		wide, _ := utf16.String(crlf.Replace(clean))
		keyFile := filepath.Join(t.TempDir(), "key")
		require.NoError(t, os.WriteFile(keyFile, []byte("\ufeff"+crlf.Replace(key)), 0o600))
		for form, u := range map[string]user{
			"clean":     {credentials: clean},
			"BOM, CRLF": {credentials: "\ufeff" + crlf.Replace(clean)},
			"CR":        {credentials: strings.ReplaceAll(clean, "\n", "\r")},
			"remarks":   {credentials: strings.ReplaceAll(clean, "\n", "  # checked\n   \n")},
			"UTF-16":    {credentials: wide},
			"typed":     {credentials: "# mine\n\n[ default ]  \n; id\nCDP_Access_Key_ID: " + id + "  \ncdp_private_key=\"" + oneLine + "\""},
			"indented":  {credentials: " " + strings.ReplaceAll(clean, "\n", "\n\t")},
			"continued": {credentials: "[default]\ncdp_private_key = " + strings.ReplaceAll(strings.TrimSpace(key), "\n", "\n  ") + "\ncdp_access_key_id = " + id},
			"key file":  {vars: vars{"CDP_ACCESS_KEY_ID": id, "CDP_PRIVATE_KEY": keyFile}},
			"inline":    {vars: vars{"CDP_ACCESS_KEY_ID": id + "\n", "CDP_PRIVATE_KEY": key}, isolated: true},
			"prefixed":  {credentials: clean, vars: vars{"CDP_ENDPOINT_URL": "https://cdp.invalid/a b/"}},
		} {
			_, err := u.call(t, sim)
			require.NoError(t, err, "%s, %s", id, form)
		}
		_, err := user{vars: vars{"CDP_ACCESS_KEY_ID": id, "CDP_PRIVATE_KEY": keyFile}, isolated: true}.call(t, sim)
		require.ErrorContains(t, err, "holds neither", "an isolated run reads no file")
	}
	_, err := user{vars: vars{"CDP_ACCESS_KEY_ID": "rsa", "CDP_PRIVATE_KEY": texts["ecdsa"]}}.call(t, sim)
	require.ErrorContains(t, err, "HTTP 401")
}

func TestWhichSettingWins(t *testing.T) {
	const credentials = "[default]\ncdp_access_token = default\n[eu]\ncdp_access_token = eu\n[own]\ncdp_access_token = own\ncdp_endpoint_url = https://%s.own.invalid/cdp\n"
	const config = "[profile eu]\ncdp_region = eu-1\ncdp_access_token = ignored\n[eu]\ncdp_region = ap-1\n[profile own]\ncdp_endpoint_url = https://loses.invalid\n"
	for _, test := range []struct {
		profile, region string
		vars            vars
		token, url      string
	}{
		{token: "default", url: "https://api.us-west-1.cdp.cloudera.com"},
		{region: "usg-1", token: "default", url: "https://api.usg-1.cdp.clouderagovt.com"},
		{region: "default", vars: vars{"CDP_PROFILE": "eu"}, token: "eu", url: "https://api.eu-1.cdp.cloudera.com"},
		{vars: vars{"CDP_PROFILE": "own", "CDP_DEFAULT_PROFILE": "eu", "CDP_REGION": "ap-1"}, token: "eu", url: "https://api.ap-1.cdp.cloudera.com"},
		{region: "ap-1", vars: vars{"CDP_PROFILE": "eu", "CDP_ACCESS_TOKEN": "env", "CDP_REGION": "eu-1"}, token: "env", url: "https://api.ap-1.cdp.cloudera.com"},
		{profile: "own", region: "eu-1", vars: vars{"CDP_ACCESS_TOKEN": "env"}, token: "own", url: "https://api.own.invalid/cdp"},
		{profile: "own", vars: vars{"CDP_ENDPOINT_URL": "http://env.invalid:8/"}, token: "own", url: "http://env.invalid:8"},
		{vars: vars{"CDP_SHARED_CREDENTIALS_FILE": "$HOME/.cdp/config", "CDP_PROFILE": "profile eu"}, token: "ignored", url: "https://api.eu-1.cdp.cloudera.com"},
	} {
		u := user{credentials: credentials, config: config, vars: test.vars, connection: v1.CDPConnection{Profile: test.profile, CDPRegion: test.region}}
		sent, err := u.call(t, http.HandlerFunc(anyone))
		require.NoError(t, err)
		require.Equal(t, test.token, sent.Header.Get("Authorization"))
		require.Equal(t, test.url+"/api/v1/environments2/listEnvironments", sent.URL.String())
	}
}

func TestHeaders(t *testing.T) {
	u := user{credentials: "[default]\ncdp_access_token = t\nrequest_headers = x-team=a, x-trace=generate::uuid", connection: v1.CDPConnection{AgentHeader: "mine"}}
	sent, err := u.call(t, http.HandlerFunc(anyone))
	require.NoError(t, err)
	require.Equal(t, "a", sent.Header.Get("X-Team"))
	require.Regexp(t, `^[-0-9a-f]{36}$`, sent.Header.Get("X-Trace"))
	require.Regexp(t, `^mine billet/`, sent.UserAgent())
}

func TestFaultsInTheSettingsNameTheCauseAndNoSecret(t *testing.T) {
	const id, token = "[default]\ncdp_access_key_id = id\n", "[prod]\ncdp_access_token = SECRET\n"
	for message, u := range map[string]user{
		`credentials:4:1: expected [profile] or key = value`: {credentials: id + "cdp_private_key = -----BEGIN PRIVATE KEY-----\nSECRET\n"},
		`has two values for cdp_access_token`:                {credentials: token + "[prod]\ncdp_access_token = SECRET2"},
		`credentials holds neither a 44-character`:           {credentials: id + "cdp_private_key = SECRET"},
		`credentials is empty`:                               {credentials: id},
		`but CDP_PRIVATE_KEY is empty`:                       {vars: vars{"CDP_ACCESS_KEY_ID": "id"}},
		`names no readable file`:                             {vars: vars{"CDP_ACCESS_KEY_ID": "id", "CDP_PRIVATE_KEY": "SECRET"}},
		`did you mean "prod"?`:                               {credentials: token, vars: vars{"CDP_PROFILE": "prd", "CDP_ACCESS_TOKEN": "SECRET"}},
		`has neither cdp_access_key_id nor`:                  {credentials: "[default]\ncdp_acess_key_id = id"},
		`where ~/.cdp is not read`:                           {credentials: token, isolated: true, connection: v1.CDPConnection{Profile: "prod"}},
		`must be a URL`:                                      {vars: vars{"CDP_ACCESS_TOKEN": "t", "CDP_ENDPOINT_URL": "me:SECRET@cdp.invalid"}},
		`is not a CDP control-plane region`:                  {vars: vars{"CDP_ACCESS_TOKEN": "t", "CDP_REGION": "other.invalid/"}},
	} {
		sent, err := u.call(t, http.HandlerFunc(anyone))
		require.Nil(t, sent)
		require.ErrorContains(t, err, message)
		require.NotContains(t, err.Error(), "SECRET")
		require.NotErrorIs(t, err, engine.ErrNotConfigured)
	}
	for _, u := range []user{{credentials: token}, {credentials: "[default]\ncdp_access_token = t", isolated: true}} {
		_, err := u.call(t, http.HandlerFunc(anyone))
		require.ErrorIs(t, err, engine.ErrNotConfigured)
	}
}
