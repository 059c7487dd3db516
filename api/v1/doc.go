// Package v1 declares the parameters of every kind in billet.dev/v1.
//
// Each parameter is one struct field. Its tags, which package param documents, drive
// validation, JSON Schema, the CRDs, the KubeVela definitions and the reference pages.
package v1

// The API group and version that manifests and Kubernetes objects name.
const (
	Group      = "billet.dev"
	Version    = "v1"
	APIVersion = Group + "/" + Version
)
