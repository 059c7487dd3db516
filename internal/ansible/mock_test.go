package ansible

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/ansible/ansibletest"
	"github.com/billet/billet/internal/testkit"
)

// request is a call that writes, as cases.json records it.
type request struct {
	Path string         `json:"path"`
	Body map[string]any `json:"body"`
}

// mock is mockcdp.py behind a proxy. The first part of a URL's path names a scene; the mock is
// reset whenever that changes, so that one playbook can hold many independent cases.
type mock struct {
	url    string
	scenes map[string]json.RawMessage

	mutex  sync.Mutex
	scene  string
	calls  map[string]int
	writes map[string][]request
}

func startMock(t *testing.T, scenes map[string]json.RawMessage) *mock {
	address := testkit.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	testkit.Serve(t, exec.CommandContext(t.Context(), testkit.Program(t, "python3"), testkit.Shared(t, "cdp", "mockcdp.py"), port, os.DevNull), address)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	m := &mock{scenes: scenes, calls: map[string]int{}, writes: map[string][]request{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		scene, operation, _ := strings.Cut(r.URL.Path[1:], "/")
		if scene != m.scene {
			m.scene = scene
			proxy.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/_mock/reset", bytes.NewReader(m.scenes[scene])))
		}
		body, _ := io.ReadAll(r.Body)
		r.URL.Path, r.Body = "/"+operation, io.NopCloser(bytes.NewReader(body))
		m.record(r.URL.Path, body)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *mock) record(operation string, body []byte) {
	m.calls[m.scene]++
	if name := path.Base(operation); !strings.HasPrefix(name, "describe") && !strings.HasPrefix(name, "list") && !strings.HasPrefix(name, "get") {
		write := request{Path: operation}
		_ = json.Unmarshal(body, &write.Body) // The mock refuses what is not JSON.
		m.writes[m.scene] = append(m.writes[m.scene], write)
	}
}

// seen returns the number of calls in a scene, and those of them that write.
func (m *mock) seen(scene string) (int, []request) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.calls[scene], m.writes[scene]
}

func (m *mock) endpoint(scene string) map[string]string {
	return map[string]string{"CDP_ENDPOINT_URL": m.url + "/" + scene}
}

// signingKey is any 32 bytes: the mock checks only that requests are signed.
const signingKey = "MARKERkeyMARKERkeyMARKERkeyMARKERkeyMARKERk="

func withProfile(t *testing.T, control *ansibletest.Control) *ansibletest.Control {
	control.Write(t, ".cdp/credentials", "[default]\ncdp_access_key_id = test\ncdp_private_key = "+signingKey+"\n")
	return control
}

// play runs tasks in one playbook, whether or not they fail, and returns their results in order.
func play(t *testing.T, control *ansibletest.Control, tasks []map[string]any) []reply {
	var registered []string
	for i, task := range tasks {
		registered = append(registered, "result"+strconv.Itoa(i))
		task["register"], task["ignore_errors"] = registered[i], true
	}
	results := filepath.Join(control.Home, "results.json")
	save := map[string]any{"ansible.builtin.copy": map[string]any{
		"dest": results, "content": "{{ [" + strings.Join(registered, ", ") + "] | to_json }}",
	}}
	playbook, err := json.Marshal([]map[string]any{{"hosts": "localhost", "tasks": append(tasks, save)}})
	require.NoError(t, err)
	control.Run(t, "ansible-playbook", control.Write(t, "playbook.yml", string(playbook)))
	data, err := os.ReadFile(results)
	require.NoError(t, err)
	var replies []reply
	require.NoError(t, json.Unmarshal(data, &replies))
	return replies
}
