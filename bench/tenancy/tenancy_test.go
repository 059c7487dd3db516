// Package tenancy_test measures every command on tenancies, the reading of tenancy files, and the web page.
package tenancy_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/sandbox/tenancysim"
	"github.com/billet/billet/internal/server/web/webtest"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/testkit"
)

const (
	key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	// A tenancy has at most this many nodes of each shape.
	cpus, gpus = 16, 4
)

// server finishes all work before it answers, so that no time goes on waiting between polls.
func server(b testing.TB, size int) http.Handler {
	sim := tenancysim.New(b.TempDir())
	sim.Site = tenancysim.NewSite(tenancysim.Rack{Shape: "CPU", Nodes: cpus * size}, tenancysim.Rack{Shape: "GPU", Nodes: gpus * size})
	b.Cleanup(func() { require.NoError(b, sim.Close()) })
	require.Empty(b, sim.Inventory()) // This starts it.
	return sim
}

func manifest(random *rand.Rand, i int) (name, text string) {
	name = fmt.Sprintf("lab-%d-%x", i, random.Uint32())
	return name, fmt.Sprintf(`apiVersion: billet.dev/v1
kind: Tenancy
metadata: {name: %s}
spec:
  tenant: customer-%d
  user: user%x
  pub_key: %s
  nodes:
    - {shape: CPU, count: %d}
    - {shape: GPU, count: %d}`, name, i/10, random.Uint32(), key, cpus/2+random.IntN(cpus/4), 1+random.IntN(gpus/2))
}

func write(b testing.TB, name, text string) string {
	path := filepath.Join(b.TempDir(), name)
	require.NoError(b, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func BenchmarkCommands(b *testing.B) {
	worst := 0
	for c, sample := range measure.Commands(b, measure.Subject{Kind: "Tenancy", Service: server, Vars: tenancysim.Vars, Manifest: manifest}) {
		if c.Command == "plan" {
			worst = max(worst, sample.Calls)
		}
	}
	measure.AtMost(b, "Tenancy plan with nothing to do, calls", float64(worst), 1)
}

func BenchmarkFiles(b *testing.B) {
	example, err := os.ReadFile(testkit.Root(b, "examples", "tenancy", "mixed.tf"))
	require.NoError(b, err)
	billet, sizes := testkit.Build(b, "billet"), measure.Sizes(b)
	var samples []measure.Sample
	for _, size := range sizes {
		text := string(example)
		for i := range size {
			text += fmt.Sprintf("resource \"cw_bare_metal_node\" \"rack%d\" {\n  role = \"compute\"\n  count = var.gpu_nodes + %d\n"+
				"  shape = count.index < 1 ? \"GPU\" : \"BareMetal\"\n}\n", i, rand.IntN(16))
		}
		sample := measure.Process{Args: []string{billet, "validate", "--site", testkit.Root(b, "examples", "site"), "-f", write(b, "main.tf", text)}}.Repeat(b, 9)
		sample.Print(fmt.Sprintf("validate of a .tf file, %d resources", size))
		samples = append(samples, sample)
	}
	measure.Linear(b, "validate of a .tf file", sizes, samples)
}

// BenchmarkWebPage times a reload in Chromium, until the map and the tenancies are drawn.
func BenchmarkWebPage(b *testing.B) {
	billet, sizes := testkit.Build(b, "billet"), measure.Sizes(b)
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	var medians []measure.Sample
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			api, manifests := server(b, size), make([]string, size)
			for i := range manifests {
				_, manifests[i] = manifest(random, i)
			}
			vars := tenancysim.Vars(measure.Watch(b, api, 0).URL)
			measure.Process{Args: []string{billet, "apply", "--yes", "-f", write(b, "all.yaml", strings.Join(manifests, "\n---\n"))}, Vars: vars}.Time(b)

			page := webtest.Open(b, api)
			page.SignIn(vars[client.TokenVariable])
			page.Sees("#tenancies", "ready")
			samples := make([]measure.Sample, 5)
			for i := range samples {
				began := time.Now()
				page.Do(chromedp.Reload())
				page.Sees("#tenancies", "ready")
				samples[i].Wall = time.Since(began)
			}
			median := measure.Median(samples)
			fmt.Printf("web page, %d tenancies in a pool of %d nodes: %.0f ms\n", size, (cpus+gpus)*size, measure.Millis(median.Wall))
			medians = append(medians, median)
		})
	}
	if len(medians) == len(sizes) {
		measure.Linear(b, "web page", sizes, medians)
	}
}
