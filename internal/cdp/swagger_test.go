package cdp_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/billet/billet/internal/testkit"
)

// schemas holds Cloudera's Swagger files, compiled once for all tests.
var schemas struct {
	sync.Mutex
	compiler *jsonschema.Compiler
	files    map[string]object
}

// violation checks a request or a reply against the Swagger, with unknown fields forbidden.
func violation(t *testing.T, file, path string, reply bool, body []byte) error {
	t.Helper()
	schemas.Lock()
	defer schemas.Unlock()
	if schemas.compiler == nil {
		schemas.compiler, schemas.files = jsonschema.NewCompiler(), map[string]object{}
		schemas.compiler.DefaultDraft(jsonschema.Draft4)
	}
	if schemas.files[file] == nil {
		data, err := os.ReadFile(testkit.Shared(t, "cdp", "spec", file))
		require.NoError(t, err)
		var swagger object
		require.NoError(t, yaml.Unmarshal(data, &swagger))
		closeObjects(swagger["definitions"])
		require.NoError(t, schemas.compiler.AddResource("swagger:///"+file, object{"definitions": swagger["definitions"]}))
		schemas.files[file] = swagger
	}
	pointer := []any{"paths", path, "post", "parameters", 0, "schema", "$ref"}
	if reply {
		pointer = []any{"paths", path, "post", "responses", "200", "schema", "$ref"}
	}
	reference, known := dig(schemas.files[file], pointer...).(string)
	require.True(t, known, "%s has no operation %s", file, path)
	schema, err := schemas.compiler.Compile("swagger:///" + file + reference)
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	require.NoError(t, err)
	return schema.Validate(value)
}

func closeObjects(value any) {
	schema, _ := value.(object)
	for _, child := range schema {
		closeObjects(child)
	}
	if schema["type"] == "object" && schema["properties"] != nil {
		schema["additionalProperties"] = false
	}
}

func dig(value any, path ...any) any {
	for _, step := range path {
		switch node := value.(type) {
		case object:
			value = node[step.(string)]
		case map[any]any: // The keys of responses are numbers.
			value = node[http.StatusOK]
		case []any:
			value = node[step.(int)]
		}
	}
	return value
}

// checkSwagger validates each request, and each reply that came from the stand-in unedited.
func checkSwagger(t *testing.T, calls []call) {
	t.Run("swagger", func(t *testing.T) {
		for _, c := range calls {
			file := map[string]string{"environments2": "environments.yaml", "ml": "ml.yaml"}[strings.Split(c.Path, "/")[3]]
			if file == "" {
				continue
			}
			if c.reply != nil {
				require.NoError(t, violation(t, file, c.Path, true, c.reply), "reply to %s", c.Path)
			}
			if c.Body["networkCidr"] != nil || c.Body["newNetworkParams"] != nil {
				file = "environments-0.9.117.yaml"
			}
			body, _ := json.Marshal(c.Body)
			require.NoError(t, violation(t, file, c.Path, false, body), "request to %s", c.Path)
		}
	})
}

func TestTheSwaggerCheckCanFail(t *testing.T) {
	check := func(body string) error {
		return violation(t, "ml.yaml", "/api/v1/ml/deleteWorkspace", false, []byte(body))
	}
	require.NoError(t, check(`{"force": true}`))
	for _, body := range []string{`{}`, `{"force": "yes"}`, `{"force": true, "forced": true}`} {
		require.Error(t, check(body), body)
	}
}
