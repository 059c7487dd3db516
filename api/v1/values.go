package v1

// Opt is a parameter for which "not given" differs from every value, the default included.
type Opt[T any] struct {
	// Value is what the user gave, or else the default.
	Value T
	Given bool
}

// Some returns an Opt that was given as value.
func Some[T any](value T) Opt[T] { return Opt[T]{Value: value, Given: true} }

// JSON is free-form JSON text. A manifest may write it as plain YAML.
type JSON string

// Masked stands in for a secret wherever one would be shown.
const Masked = "(secret)"

// Secret is a value that prints as Masked, however it is formatted or encoded.
type Secret struct {
	// From is set when the manifest names a source in place of the value.
	From SecretSource
	// A pointer, so that even printing a struct that hides this type shows only an address.
	value *string
}

// SecretSource says where a secret is kept. Exactly one field is set.
type SecretSource struct {
	Env          string        `json:"env" doc:"Environment variable that holds the value. Not for the operator."`
	File         string        `json:"file" doc:"File that holds the value, relative to the manifest. Not for the operator."`
	SecretKeyRef *SecretKeyRef `json:"secretKeyRef" doc:"Key of a Secret in the object's namespace. Only for the operator."`
}

// SecretKeyRef names one key of a Kubernetes Secret.
type SecretKeyRef struct {
	Name string `json:"name" required:"true" doc:"Name of the Secret."`
	Key  string `json:"key" required:"true" doc:"Key within the Secret."`
}

// NewSecret wraps value.
func NewSecret(value string) Secret { return Secret{value: &value} }

// Given reports whether the user gave a value or a source.
func (s Secret) Given() bool { return s.Reveal() != "" || s.From != SecretSource{} }

// Reveal returns the value, for the one request that needs it.
func (s Secret) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

func (Secret) String() string { return Masked }

// MarshalText masks the value in JSON, YAML and structured logs.
func (Secret) MarshalText() ([]byte, error) { return []byte(Masked), nil }
