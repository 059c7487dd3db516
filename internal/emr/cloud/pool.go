// Package cloud reaches AWS: credentials, clients, retries, pacing, errors and shared reads.
package cloud

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/smithy-go/logging"

	"github.com/billet/billet/internal/engine"
)

const (
	requestTimeout = 30 * time.Second
	// inFlight bounds the requests of one run in one region.
	inFlight = 32
)

// Pool holds what outlives a run: connections, cached credentials and EMR's pace. The zero value is ready.
type Pool struct {
	mutex   sync.Mutex
	network *awshttp.BuildableClient
	configs map[profile]aws.Config
	pacers  map[string]*pacer
}

type profile struct{ name, region string }

// DefaultRegion is the region that the variables or the shared files choose.
func (p *Pool) DefaultRegion(ctx context.Context, access engine.Access) (string, error) {
	region := cmp.Or(access.Getenv("AWS_REGION"), access.Getenv("AWS_DEFAULT_REGION"))
	if region == "" && !access.Isolated {
		loaded, err := p.config(ctx, access, "")
		if err != nil {
			return "", err
		}
		region = loaded.Region
	}
	if region == "" {
		return "", fmt.Errorf("the AWS region is %w: give --region, or set AWS_REGION", engine.ErrNotConfigured)
	}
	return region, nil
}

func (p *Pool) config(ctx context.Context, access engine.Access, region string) (aws.Config, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.network == nil {
		p.configs = map[profile]aws.Config{}
		p.network = awshttp.NewBuildableClient().WithTimeout(requestTimeout).
			WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = inFlight })
	}
	loaded := aws.Config{Region: region, HTTPClient: p.network}
	if !access.Isolated {
		var err error
		if loaded, err = p.ambient(ctx, access, region); err != nil {
			return loaded, err
		}
	}
	if access.Transport != nil {
		loaded.HTTPClient = roundTripper{access.Transport}
	}
	loaded.HTTPClient = plainBodies{loaded.HTTPClient}
	switch key, secret := access.Vars["AWS_ACCESS_KEY_ID"], access.Vars["AWS_SECRET_ACCESS_KEY"]; {
	case key != "" && secret != "":
		loaded.Credentials = credentials.NewStaticCredentialsProvider(key, secret, access.Vars["AWS_SESSION_TOKEN"])
	case key != "" || secret != "":
		return loaded, fmt.Errorf("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is given")
	case access.Isolated:
		return loaded, errNoCredentials()
	}
	return loaded, nil
}

// ambient is the SDK's usual chain, loaded once so that its credentials are cached.
func (p *Pool) ambient(ctx context.Context, access engine.Access, region string) (aws.Config, error) {
	key := profile{access.Vars["AWS_PROFILE"], region}
	if loaded, known := p.configs[key]; known && access.Transport == nil {
		return loaded, nil
	}
	var client aws.HTTPClient = p.network
	if access.Transport != nil {
		client = roundTripper{access.Transport}
	}
	loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithSharedConfigProfile(key.name), config.WithHTTPClient(client),
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return loaded, fmt.Errorf("read the AWS configuration: %w", err)
	}
	loaded.Credentials = explainedCredentials{loaded.Credentials}
	if access.Transport == nil {
		p.configs[key] = loaded
	}
	return loaded, nil
}

// pacer returns the pace of EMR in one account and region.
func (p *Pool) pacer(account, region string) *pacer {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.pacers == nil {
		p.pacers = map[string]*pacer{}
	}
	key := account + "/" + region
	if p.pacers[key] == nil {
		p.pacers[key] = &pacer{service: serviceEMR}
	}
	return p.pacers[key]
}

type roundTripper struct{ http.RoundTripper }

func (r roundTripper) Do(request *http.Request) (*http.Response, error) { return r.RoundTrip(request) }

// plainBodies hides the WriteTo method of request bodies. It fails once the reply has begun, and
// if net/http is late to check for the body's end, it then drops the connection and the reply.
type plainBodies struct{ aws.HTTPClient }

func (c plainBodies) Do(request *http.Request) (*http.Response, error) {
	if request.ContentLength > 0 {
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	return c.HTTPClient.Do(request)
}

type explainedCredentials struct{ chain aws.CredentialsProvider }

func (c explainedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.chain.Retrieve(ctx)
	switch {
	case err == nil || ctx.Err() != nil:
		return found, err
	case aws.IsCredentialsProvider(c.chain, (*ec2rolecreds.Provider)(nil)):
		// The instance role is the chain's last resort, so nothing else was set up.
		return found, errNoCredentials()
	}
	return found, credentialsError{fmt.Errorf("cannot get AWS credentials (sign in again, or check AWS_PROFILE): %w", err)}
}
