package label_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/emr/label"
	"github.com/billet/billet/internal/param"
)

func read(t *testing.T, text string) label.Label {
	documents, _ := document.Parse("labels.yaml", []byte(text))
	var spec v1.EMRLabel
	require.Empty(t, param.Decode(documents[0], &spec, param.Options{}).Diagnostics)
	names, err := label.New(spec)
	require.NoError(t, err)
	return names
}

// The ids are those that null-label 0.25.0 gives under OpenTofu, for the cluster and for its managed master group.
func TestIDs(t *testing.T) {
	for text, want := range map[string][2]string{
		"{name: Ad_Hoc, tenant: t1, attributes: [blue, Blue, ''], label_value_case: none}":                                                           {"AdHoc-blue-Blue", "AdHoc-blue-Blue-master-managed"},
		"{name: my cluster.v2, stage: De-V, environment: ue1, tenant: t1, attributes: [blue, Blue, '']}":                                             {"ue1-de-v-myclusterv2-blue", "ue1-de-v-myclusterv2-blue-master-managed"},
		"{name: my cluster.v2, delimiter: _, label_value_case: title, label_order: [attributes, stage, name]}":                                       {"Myclusterv2", "Master_Managed_Myclusterv2"},
		"{name: etl, environment: ue1, label_value_case: upper, regex_replace_chars: e}":                                                             {"U1-TL", "U1-TL-MASTR-MANAGD"},
		"{name: etl, tenant: t1, id_length_limit: 12, label_order: [tenant, name, attributes]}":                                                      {"t1-etl", "t1-etl-18c39"},
		"{name: etl, delimiter: '', id_length_limit: 6, label_order: [attributes, stage, name]}":                                                     {"etl", "m14f76"},
		"{name: Ad_Hoc, namespace: Acme, environment: ue1, delimiter: --, id_length_limit: 7}":                                                       {"cec55f1", "376ea6e"},
		"{name: Ad_Hoc, namespace: Acme, stage: De-V, attributes: [a_b, emr], delimiter: _, id_length_limit: 7, regex_replace_chars: '/[^a-zA-Z]/'}": {"a_adebb", "a_ebedb"},
	} {
		names := read(t, text)
		require.Equal(t, want, [2]string{names.ID(), names.ID("master", "managed")}, text)
	}
	require.Equal(t, "etl-emr", read(t, "{name: etl, attributes: [emr]}").ID("emr"), "a suffix is an attribute, and is not repeated")
}

func TestTags(t *testing.T) {
	require.Equal(t, map[string]string{"Name": "prod-etl-blue-master", "Stage": "prod", "Tenant": "t1", "Attributes": "blue-master"},
		read(t, "{name: etl, stage: prod, tenant: t1, attributes: [blue]}").Tags("master"))
	require.Equal(t, map[string]string{"STAGE": "prod"}, read(t, "{name: etl, stage: prod, label_key_case: upper, labels_as_tags: [stage]}").Tags())
	require.Empty(t, read(t, "{name: etl, labels_as_tags: []}").Tags())
}

func TestGuessAlwaysGivesTheID(t *testing.T) {
	defaults := *param.Defaults[v1.EMRLabel]()
	tags := map[string]string{"Namespace": "acme", "Stage": "prod", "Attributes": "blue-master"}
	guessed := label.Guess(defaults, "acme-prod-etl-blue", tags)
	require.Equal(t, `{"name":"etl","namespace":"acme","stage":"prod","attributes":["blue"]}`, param.Encode(&guessed).JSON())
	for _, id := range []string{"other", "Mixed-Case", "My cluster_2", "acme-prod-"} {
		names, err := label.New(label.Guess(defaults, id, tags))
		require.NoError(t, err)
		require.Equal(t, id, names.ID())
	}
}
