package controlplane

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/version"
)

const (
	// DefaultRegion leaves the control-plane region to the environment and the profile.
	DefaultRegion = "default"
	// Parallel is how many calls a client is meant to make at once.
	Parallel = 32
)

// Dialer makes clients, and shares connections between them. The zero value is ready to use.
type Dialer struct {
	mutex      sync.Mutex
	transports map[trust]*http.Transport
}

type trust struct {
	authorities string
	verify      bool
}

// Connect finds the endpoint and the credentials. It makes no call.
func (d *Dialer) Connect(access engine.Access, connection v1.CDPConnection) (*Client, error) {
	settings, err := loadProfile(access, connection.Profile)
	if err != nil {
		return nil, err
	}
	client := &Client{transport: access.Transport, debug: access.Debug, listings: &listings{}}
	if client.authorize, err = findCredentials(access, settings); err != nil {
		return nil, err
	}
	if client.endpoint, err = findEndpoint(access, settings, connection.CDPRegion); err != nil {
		return nil, err
	}
	client.headers = settings.headers()
	client.headers.Set("User-Agent", strings.TrimSpace(connection.AgentHeader+" billet/"+version.Number))
	if client.transport == nil {
		client.transport, err = d.transport(access, settings, connection.VerifyEndpointTLS)
	}
	return client, err
}

func findEndpoint(access engine.Access, settings profile, region string) (*url.URL, error) {
	address := cmp.Or(variable(access, "CDP_ENDPOINT_URL"), settings.values["cdp_endpoint_url"])
	if address == "" {
		for _, fallback := range []string{variable(access, "CDP_REGION"), settings.values["cdp_region"], "us-west-1"} {
			if region == "" || region == DefaultRegion {
				region = strings.ToLower(fallback)
			}
		}
		if strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return nil, fmt.Errorf("%q is not a CDP control-plane region such as us-west-1, eu-1, ap-1 or usg-1", region)
		}
		address = "https://api." + region + ".cdp.cloudera.com"
		if region == "usg-1" {
			address = "https://api.usg-1.cdp.clouderagovt.com"
		}
	}
	endpoint, err := url.Parse(strings.TrimRight(strings.Replace(address, "%s", "api", 1), "/"))
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "https" && endpoint.Scheme != "http") {
		return nil, errors.New("CDP_ENDPOINT_URL, or the profile's cdp_endpoint_url, must be a URL such as https://cdp.example.com")
	}
	return endpoint, nil
}

func (d *Dialer) transport(access engine.Access, settings profile, verify bool) (http.RoundTripper, error) {
	key := trust{cmp.Or(variable(access, "CDP_CA_BUNDLE"), settings.values["ca_bundle"]), verify}
	if key.authorities != "" && !isPEM(key.authorities) && !access.Isolated {
		var err error
		if key.authorities, err = document.ReadText(expand(access, key.authorities)); err != nil {
			return nil, fmt.Errorf("read the CDP CA bundle: %w", err)
		}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if known := d.transports[key]; known != nil {
		return known, nil
	}
	config := &tls.Config{InsecureSkipVerify: !verify}
	if key.authorities != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(key.authorities)) {
			return nil, errors.New("the CDP CA bundle holds no PEM certificate")
		}
	}
	if d.transports == nil {
		d.transports = map[trust]*http.Transport{}
	}
	d.transports[key] = &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSClientConfig: config, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: Parallel, IdleConnTimeout: time.Minute,
	}
	return d.transports[key], nil
}

// variable drops the line end that comes with a value read from a file or a Kubernetes Secret.
func variable(access engine.Access, name string) string {
	return strings.TrimSpace(access.Getenv(name))
}
