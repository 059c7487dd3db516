// Package kubetest runs a real etcd and kube-apiserver on loopback, with billet's chart installed.
// There is no kubelet and no controller manager, so pods never start and nothing is garbage-collected.
package kubetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/billet/billet/internal/testkit"
	"github.com/billet/billet/internal/version"
)

// Namespace is where the chart is installed.
const Namespace = "billet-system"

// Patience bounds every wait. It is far more than any needs, so that a busy machine passes too.
const Patience = 2 * time.Minute

// Cluster is a running API server.
type Cluster struct {
	// Client and Dynamic have every right.
	client.Client
	Dynamic dynamic.Interface
	// OperatorKubeconfig is a file with the rights of the chart's service account, and no others.
	OperatorKubeconfig string

	dir, address, adminKubeconfig, chart string
}

// Start returns a cluster that ends with the test. Helm packages the chart and installs it, with these values set.
func Start(t testing.TB, values ...string) *Cluster {
	t.Helper()
	c := &Cluster{dir: t.TempDir(), address: testkit.FreeAddress(t)}
	c.serve(t)
	c.adminKubeconfig = c.kubeconfig(t, "admin", "default")
	testkit.Program(t, "kubectl")
	require.Eventually(t, func() bool {
		_, err := c.Try(t, "", "kubectl", "get", "--raw", "/readyz")
		return err == nil
	}, Patience, 500*time.Millisecond)
	var err error
	log.SetLogger(logr.Discard()) // Without a logger, controller-runtime prints a stack trace.
	c.Client, err = client.New(Config(t, c.adminKubeconfig), client.Options{})
	require.NoError(t, err)
	c.Dynamic = dynamic.NewForConfigOrDie(Config(t, c.adminKubeconfig))

	c.Make(t, `{apiVersion: v1, kind: Namespace, metadata: {name: `+Namespace+`, labels: {pod-security.kubernetes.io/warn: restricted}}}`)
	_, err = c.Try(t, "", "helm", "package", "deploy/chart", "--destination", c.dir)
	require.NoError(t, err)
	c.chart = filepath.Join(c.dir, "billet-"+version.Number+".tgz")
	c.Helm(t, "install", values...)
	c.Kubectl(t, "", "wait", "--for=condition=Established", "crd", "--all", "--timeout="+Patience.String())
	c.OperatorKubeconfig = c.kubeconfig(t, strings.TrimSpace(c.Kubectl(t, "", "create", "token", "billet-operator", "-n", Namespace)), Namespace)
	return c
}

func (c *Cluster) serve(t testing.TB) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	keyFile := c.write(t, "accounts.key", pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))

	store, peer := testkit.FreeAddress(t), "http://"+testkit.FreeAddress(t)
	testkit.Serve(t, exec.CommandContext(t.Context(), testkit.Program(t, "etcd"),
		"--data-dir", filepath.Join(c.dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", "http://"+store, "--advertise-client-urls", "http://"+store,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
	), store)
	host, port, _ := strings.Cut(c.address, ":")
	testkit.Serve(t, exec.CommandContext(t.Context(), testkit.Program(t, "kube-apiserver"),
		"--etcd-servers", "http://"+store, "--bind-address", host, "--advertise-address", host, "--secure-port", port,
		"--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24", "--cert-dir", c.dir,
		"--token-auth-file", c.write(t, "tokens.csv", []byte("admin,admin,1,system:masters\n")), "--authorization-mode", "RBAC",
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile, "--service-account-issuer", "https://"+c.address,
	), c.address)
}

func (c *Cluster) write(t testing.TB, name string, content []byte) string {
	path := filepath.Join(c.dir, name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func (c *Cluster) kubeconfig(t testing.TB, token, namespace string) string {
	content, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{"test": {Server: "https://" + c.address, CertificateAuthority: filepath.Join(c.dir, "apiserver.crt")}},
		AuthInfos:      map[string]*api.AuthInfo{"test": {Token: token}},
		Contexts:       map[string]*api.Context{"test": {Cluster: "test", AuthInfo: "test", Namespace: namespace}},
		CurrentContext: "test",
	})
	require.NoError(t, err)
	return c.write(t, namespace+".kubeconfig", content)
}

// Config loads a kubeconfig file.
func Config(t testing.TB, kubeconfig string) *rest.Config {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	return config
}

// Try runs kubectl or helm as the administrator, from the repository's root, and returns all that it printed.
func (c *Cluster) Try(t testing.TB, stdin, program string, args ...string) (string, error) {
	command := exec.CommandContext(t.Context(), testkit.Program(t, program), args...)
	command.Env = testkit.Environ(map[string]string{"KUBECONFIG": c.adminKubeconfig, "HOME": c.dir})
	command.Dir, command.Stdin = testkit.Root(t), strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// Kubectl runs a command that must succeed.
func (c *Cluster) Kubectl(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	output, err := c.Try(t, stdin, "kubectl", args...)
	require.NoError(t, err)
	return output
}

// Helm installs or upgrades the chart, whose pods must meet the restricted security standard.
func (c *Cluster) Helm(t testing.TB, verb string, values ...string) {
	t.Helper()
	set := strings.Join(append([]string{"image.repository=example.invalid/billet"}, values...), ",")
	output, err := c.Try(t, "", "helm", verb, "billet", c.chart, "--namespace", Namespace, "--set", set)
	require.NoError(t, err)
	require.NotContains(t, output, "PodSecurity")
}
