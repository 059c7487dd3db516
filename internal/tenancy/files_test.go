package tenancy_test

import (
	"bytes"
	"encoding/json"
	"mime/multipart"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/tenancytest"
	"github.com/billet/billet/internal/tenancy/tffile"
	"github.com/billet/billet/internal/tenancy/wire"
	"github.com/billet/billet/internal/testkit"
)

// desk is a shell in an empty folder, beside a server that has the example site.
type desk struct {
	tenancytest.Shell
	examples string
}

func newDesk(t *testing.T) desk {
	examples := testkit.Root(t, "examples")
	at, faults := site.Load(filepath.Join(examples, "site"))
	require.Empty(t, faults)
	d := desk{tenancytest.New(t, at).Enrolled().Shell(), examples}
	t.Chdir(t.TempDir())
	return d
}

func (d desk) example(name string, edits ...string) string {
	text, err := os.ReadFile(filepath.Join(d.examples, "tenancy", name))
	require.NoError(d, err)
	return strings.NewReplacer(edits...).Replace(string(text))
}

func (d desk) write(name, text string) { require.NoError(d, os.WriteFile(name, []byte(text), 0o600)) }

// upload posts a file as the vendor's curl does, and returns the faults in the reply.
func (d desk) upload(name, text string) diag.List {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, err := form.CreateFormFile("file", name)
	require.NoError(d, err)
	_, err = part.Write([]byte(text))
	require.NoError(d, err)
	require.NoError(d, form.Close())
	method, path := wire.CreateTenancy.Fill("acme")
	request, reply := httptest.NewRequestWithContext(d.Context(), method, path, &body), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+tenancytest.Token)
	request.Header.Set("Content-Type", form.FormDataContentType())
	request.Header.Set(wire.NameHeader, "lab")
	d.ServeHTTP(reply, request)
	var failure wire.Failure
	require.NoError(d, json.Unmarshal(reply.Body.Bytes(), &failure))
	return failure.Diagnostics
}

func TestValidateAndTheServerReportTheSameFaults(t *testing.T) {
	d := newDesk(t)
	d.Run(0, "tenant create acme")
	for name, text := range map[string]string{
		"rules.tf":   d.example("small.tf", `= "slurm"`, `= "pbs"`, `"root"`, `"Root"`, "BareMetal", "Bare", "count = 4", "count = 0", "= 32", "= 33"),
		"syntax.tf":  d.example("small.tf", "count = 4", "count = (4", `"gateway" {`, `"gateway"`),
		"outside.tf": d.example("small.tf", `"root"`, `file("name")`, "count = 4", "count = var.n"),
		"windows.tf": "\uFEFF" + d.example("small.tf", "\n", "\r\n", "count = 4", "count = 1e9"),
		"latin1.tf":  "# caf\xe9\n" + d.example("small.tf"),
		"empty.tf":   "",
		"large.tf":   strings.Repeat("#", tffile.MaxBytes+1),
		"a.tf.json":  `{"provider": {"cw": {"scheduler": "slurm", "user": "root", "pub_key": "${nope}"}}}`,
		"warning.tf": d.example("mixed.tf", "AAAAC3NzaC1lZDI1NTE5AAAAI", "ABC/abc") + `output "a" { value = 1 }`,
	} {
		d.write(name, text)
		faults, status := d.upload(name, text), 1
		require.NotEmpty(t, faults, name)
		if !faults.HasErrors() {
			status = 0
		}
		stdout, stderr := d.Run(status, "validate -o json -f "+name, "--site", filepath.Join(d.examples, "site"))
		var report struct{ Diagnostics diag.List }
		require.NoError(t, json.Unmarshal([]byte(stdout), &report))
		require.Equal(t, faults.String(), report.Diagnostics.String(), name)
		require.Contains(t, stderr, faults.String())
	}
}

func TestAFileIsAManifest(t *testing.T) {
	d := newDesk(t)
	const file = " -f main.tf --tenant acme --name lab"
	d.write("main.tf", d.example("mixed.tf"))
	d.write("big.tfvars", "gpu_nodes = 4\n")
	d.Fails("add --tenant NAME --name NAME", "plan -f main.tf")
	d.Succeeds("8 BareMetal, 4 GPU", "apply --yes --var-file big.tfvars"+file)
	d.Run(0, "plan --detailed-exitcode --var-file big.tfvars --var gpu_nodes=1 --var gpu_nodes=4"+file)
	d.write("exported.yaml", d.Succeeds("", "export tenancy/lab"))
	d.Run(0, "plan --detailed-exitcode -f exported.yaml")

	d.Fails("--allow-disruption", "apply --yes"+file)
	d.Succeeds(`will be wiped \(4 BareMetal, 2 GPU\): 02:b1`, "apply --yes --allow-disruption"+file)

	d.write("main.tf", "no longer { valid")
	d.Fails("belongs to the tenant acme", "destroy --yes -f main.tf --tenant rival --name lab")
	d.Succeeds("deleted", "destroy --yes -f main.tf --name lab")
}

func TestValuesThatAreNotReadDrawAWarning(t *testing.T) {
	d := newDesk(t)
	d.write("main.tf", d.example("mixed.tf"))
	d.write("terraform.tfvars", "gpu_nodes = 4\n")
	d.write("lab.yaml", d.example("tenancy.yaml"))
	t.Setenv("TF_VAR_gpu_nodes", "4")
	t.Setenv("TF_VAR_region", "for another configuration")

	_, stderr := d.Run(0, "validate -f main.tf")
	require.Contains(t, stderr, "terraform.tfvars is not read")
	require.Contains(t, stderr, "TF_VAR_gpu_nodes is not read")
	require.NotContains(t, stderr, "region")
	_, stderr = d.Run(0, "validate -f main.tf --var-file terraform.tfvars --var gpu_nodes=4")
	require.NotContains(t, stderr, "warning")
	_, stderr = d.Run(0, "validate -f lab.yaml --var gpu_nodes=4")
	require.Contains(t, stderr, "--var and --var-file apply only to .tf files")
}

func TestTheStarterApplies(t *testing.T) {
	d := newDesk(t)
	d.write("lab.yaml", d.Succeeds("", "init Tenancy lab"))
	d.Succeeds("Tenancy/lab: ready", "apply --yes -f lab.yaml")
}

func TestWhatOnlyTheServerKnowsIsStillReportedAtItsLine(t *testing.T) {
	d := newDesk(t)
	d.write("main.tf", d.example("small.tf", "= 32", "= 33"))
	d.write("lab.yaml", d.example("tenancy.yaml", "GPU", "TPU"))
	d.Succeeds("Tenancy/main.tf: valid", "validate -f main.tf")
	d.Fails("main.tf:45:3: vms[3].storage_gb: must be 32", "apply --yes -f main.tf --tenant acme --name lab")
	d.Fails(`lab.yaml:15:8: nodes[1].shape: "TPU" is not a shape`, "plan -f lab.yaml")

	_, stderr := d.Run(1, "validate -f . --site nowhere")
	require.Equal(t, 1, strings.Count(stderr, site.ConfigFile))
}
