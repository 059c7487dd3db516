package gnmi

import (
	"testing"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
)

func reply(t *testing.T, text string) *pb.GetResponse {
	var reply pb.GetResponse
	require.NoError(t, prototext.Unmarshal([]byte(text), &reply))
	return &reply
}

func TestEveryWayOfAnswering(t *testing.T) {
	for _, text := range []string{
		`notification {update {path {elem {name: "access-vlan"}} val {uint_val: 101}} update {path {elem {name: "enabled"}} val {bool_val: true}}}`,
		`notification {prefix {elem {name: "enabled"}} update {val {json_val: "true"}}}
		 notification {update {path {elem {name: "state"}} val {json_val: '{"access-vlan": 101, "interface-mode": "ACCESS"}'}}}`,
		`notification {update {val {json_ietf_val: '{"openconfig-interfaces:state": {"enabled": true}, "openconfig-vlan:state": {"access-vlan": "101"}}'}}}`,
	} {
		port, err := parse(reply(t, text))
		require.NoError(t, err, text)
		assert.Equal(t, Port{VLAN: 101, Enabled: true}, port)
	}
}

func TestAnUnclearAnswerIsNeverAPort(t *testing.T) {
	for text, want := range map[string]string{
		``: "no access VLAN",
		`notification {update {val {json_val: '{"enabled": true}'}}}`:                                               "no access VLAN",
		`notification {update {val {json_val: '{"enabled": true, "access-vlan": 10, "interface-mode": "TRUNK"}'}}}`: "must be on an access port",
	} {
		_, err := parse(reply(t, text))
		assert.ErrorContains(t, err, want)
	}
}
