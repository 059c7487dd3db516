package v1

// Operated holds the parameters that concern the operator. Every spec embeds it.
// The names are KubeVela's, so that an existing component works unedited.
type Operated struct {
	ProviderRef                *ObjectRef `json:"providerRef" role:"operator" doc:"The terraform-controller Provider whose Secret holds the AWS credentials."`
	CredentialsSecretRef       *LocalRef  `json:"credentialsSecretRef" role:"operator" doc:"A Secret in the object's namespace that holds credentials, keyed by the names of the CLI's environment variables."`
	WriteConnectionSecretToRef *ObjectRef `json:"writeConnectionSecretToRef" role:"operator" doc:"The Secret to write the outputs to."`
	DeleteResource             bool       `json:"deleteResource" default:"true" role:"operator" doc:"Whether deleting the object, or destroying its file, deletes what it made."`
	ForceDelete                bool       `json:"forceDelete" role:"operator" doc:"Let the object go without waiting for the deletion to finish."`
}

// DeleteResourceName is the one of these parameters that the CLI honours too: ignoring it would delete by surprise.
const DeleteResourceName = "deleteResource"

// OperatorSettings gives the operator these parameters from a spec of any kind.
func (o *Operated) OperatorSettings() *Operated { return o }

// ObjectRef names a Kubernetes object.
type ObjectRef struct {
	Name      string `json:"name" required:"true" doc:"Name of the object."`
	Namespace string `json:"namespace" doc:"Its namespace; by default that of the object that names it."`
}

// LocalRef names a Kubernetes object in the same namespace.
type LocalRef struct {
	Name string `json:"name" required:"true" doc:"Name of the object."`
}
