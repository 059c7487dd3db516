package testkit

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Moto starts unmodified moto on loopback, and returns the variables that point an AWS SDK at it.
func Moto(t testing.TB) map[string]string {
	t.Helper()
	address := FreeAddress(t)
	host, port, _ := strings.Cut(address, ":")
	server := exec.CommandContext(t.Context(), Program(t, "moto_server"), "-H", host, "-p", port)
	server.Env = append(os.Environ(), "MOTO_IAM_LOAD_MANAGED_POLICIES=true")
	Serve(t, server, address)
	return AWSVars("http://" + address)
}

// AWSVars returns the variables that point an AWS SDK at an emulator, and at nothing else.
func AWSVars(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

// Environ returns the environment for a child process: this one's, less anything that could
// lead to a real service, plus vars.
func Environ(vars ...map[string]string) []string {
	var environ []string
	for _, entry := range os.Environ() {
		if prefix, _, _ := strings.Cut(entry, "_"); prefix != "AWS" && prefix != "CDP" && prefix != "BILLET" {
			environ = append(environ, entry)
		}
	}
	environ = append(environ, "AWS_EC2_METADATA_DISABLED=true", "CHECKPOINT_DISABLE=1")
	for _, set := range vars {
		for name, value := range set {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}
