package drivertest

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
)

// Report is what a healthy node with one disk says of its wipe.
const Report = `{"disks":[{"name":"vda","serial":"D1","bytes":512,"method":"zeros","verified":true}],"checks":[{"name":"memory","ok":true}]}`

// Node is the HTTP side of a machine in Quarantine. Its address must be one of this host's.
type Node struct{ Address, Server string }

// Token fetches the boot script, and returns the token in it or "".
func (n Node) Token() string {
	_, script := n.Call(http.MethodGet, "/boot.ipxe", "", "")
	return strings.TrimPrefix(regexp.MustCompile(`billet_token=\S+`).FindString(script), "billet_token=")
}

// Report sends a report, and returns the HTTP status.
func (n Node) Report(token, report string) int {
	status, _ := n.Call(http.MethodPost, "/report", token, report)
	return status
}

// Call returns the status and the body of the reply, or 0 and the error.
func (n Node) Call(method, path, token, body string) (int, string) {
	request, err := http.NewRequest(method, "http://"+n.Server+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+token)
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(n.Address)}}
	reply, err := (&http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}
