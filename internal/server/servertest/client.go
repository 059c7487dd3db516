package servertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/tenancy/wire"
)

// Client calls the API as curl does. Unlike billet's own client it never retries, so it sees every failure.
type Client struct {
	URL, Token string
	HTTP       *http.Client
}

// NewClient returns a client that keeps enough connections open for many goroutines.
func NewClient(url, token string) Client {
	return Client{URL: url, Token: token, HTTP: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}}
}

// As returns the client with another token.
func (c Client) As(token string) Client {
	c.Token = token
	return c
}

// Upload is a multipart form with a tenancy file.
type Upload struct {
	Name, File string
	Wipe, Vars []string
}

// Reply is any answer. Its Status is 0 if none came.
type Reply struct {
	wire.Failure
	Data   json.RawMessage `json:"data"`
	Header http.Header     `json:"-"`
	Body   []byte          `json:"-"`
}

// Call sends a body that is nil, an Upload, JSON text, or a value to encode.
func (c Client) Call(route wire.Route, body any, values ...string) (reply Reply) {
	request, err := c.request(route, body, values...)
	var response *http.Response
	if err == nil {
		response, err = c.HTTP.Do(request)
	}
	if err == nil {
		defer response.Body.Close()
		reply.Body, err = io.ReadAll(response.Body)
	}
	if err == nil {
		err = json.Unmarshal(reply.Body, &reply)
	}
	if err != nil {
		reply.Reason = err.Error()
		return reply
	}
	reply.Status, reply.Header = response.StatusCode, response.Header
	return reply
}

// Get returns the body at a path, undecoded, or an error if the status is not 200.
func (c Client) Get(path string) ([]byte, error) {
	request, err := http.NewRequest(http.MethodGet, c.URL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", path, response.Status)
	}
	return io.ReadAll(response.Body)
}

// request returns what Call would send.
func (c Client) request(route wire.Route, body any, values ...string) (*http.Request, error) {
	var data bytes.Buffer
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	switch body := body.(type) {
	case nil:
	case string:
		data.WriteString(body)
	case Upload:
		header.Set("Content-Type", body.write(&data))
		header.Set(wire.NameHeader, body.Name)
	default:
		if err := json.NewEncoder(&data).Encode(body); err != nil {
			return nil, err
		}
	}
	if c.Token != "" {
		header.Set("Authorization", "Bearer "+c.Token)
	}
	method, path := route.Fill(values...)
	request, err := http.NewRequest(method, c.URL+path, &data)
	if err == nil {
		request.Header = header
	}
	return request, err
}

// write returns the content type. Writing to a buffer cannot fail.
func (u Upload) write(to *bytes.Buffer) string {
	form := multipart.NewWriter(to)
	defer form.Close()
	file, _ := form.CreateFormFile("file", "main.tf")
	fmt.Fprint(file, u.File)
	for name, values := range map[string][]string{"wipe": u.Wipe, "var": u.Vars} {
		for _, value := range values {
			_ = form.WriteField(name, value)
		}
	}
	return form.FormDataContentType()
}

// Data returns the data of a reply that must be a success.
func Data[T any](t require.TestingT, reply Reply) (data T) {
	if helper, is := t.(interface{ Helper() }); is {
		helper.Helper()
	}
	require.Equal(t, http.StatusOK, reply.Status, reply.Reason)
	require.True(t, reply.Success)
	require.NoError(t, json.Unmarshal(reply.Data, &data))
	return data
}

// Create uploads a file.
func (c Client) Create(tenant, name string, counts Counts) Reply {
	return c.Call(wire.CreateTenancy, Upload{Name: name, File: File(counts)}, tenant)
}

// Resize uploads a file, and then again with consent if that is asked for.
func (c Client) Resize(name string, counts Counts) Reply {
	reply := c.Call(wire.UpdateTenancy, Upload{File: File(counts)}, name)
	if reply.Wipe != nil {
		reply = c.Call(wire.UpdateTenancy, Upload{File: File(counts), Wipe: reply.Wipe}, name)
	}
	return reply
}

// Until returns once done is true, and fails the test if that takes minutes.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	// The pause is a small part of the time so far, so that benchmarks can time the wait.
	for began := time.Now(); !done(); time.Sleep(min(time.Since(began)/8, 100*time.Millisecond)) {
		require.Less(t, time.Since(began), 3*time.Minute, "gave up waiting for %s", what)
	}
}

// Settle waits until no tenancy or node is being worked on, and returns the count of nodes in each state.
func (c Client) Settle(t testing.TB) (states Counts) {
	t.Helper()
	Until(t, "the server to finish its work", func() bool {
		for _, tenancy := range Data[map[string]wire.Tenancy](t, c.Call(wire.ListTenancies, nil)) {
			if tenancy.Status == wire.Provisioning || tenancy.Status == wire.Deleting {
				return false
			}
		}
		states = Counts{}
		for _, counts := range Data[wire.Site](t, c.Call(wire.GetSite, nil)).Shapes {
			for state, count := range counts {
				states[state] += count
			}
		}
		return states[wire.NodeWiping] == 0
	})
	return states
}

// CheckBooks checks that the tenancies and the list of nodes agree, and that no node is lost or shared.
func (c Client) CheckBooks(t testing.TB, nodes int) {
	t.Helper()
	owners := map[string]string{}
	for _, tenancy := range Data[map[string]wire.Tenancy](t, c.Call(wire.ListTenancies+"?show_details=true", nil)) {
		for _, member := range tenancy.Nodes {
			require.Empty(t, owners[member.MAC], "%s is also in %s", member.MAC, tenancy.Name)
			owners[member.MAC] = tenancy.Name
		}
	}
	listed := Data[map[string]wire.Node](t, c.Call(wire.ListNodes, nil))
	require.Len(t, listed, nodes)
	for _, node := range listed {
		if owners[node.MAC] != "" || (node.Tenancy != wire.Available && node.Tenancy != wire.Quarantine) {
			require.Equal(t, owners[node.MAC], node.Tenancy, node.MAC)
		}
	}
}
