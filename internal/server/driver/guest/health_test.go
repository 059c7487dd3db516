package guest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/tenancy/wire"
)

func TestHealthHasOneCheckForEachMachine(t *testing.T) {
	got, err := checks([]string{"head", "n1", "n2", "n3"}, `{"status": "success", "data": {"resultType": "vector", "result": [
		{"metric": {"__name__": "up", "instance": "head"}, "value": [1.5, "1"]},
		{"metric": {"__name__": "up", "instance": "n1"}, "value": [1.5, "0"]},
		{"metric": {"__name__": "up", "instance": "n2"}, "value": [1.5, "1"]},
		{"metric": {"__name__": "ALERTS", "instance": "n2", "alertname": "Overheating"}, "value": [1.5, "1"]},
		{"metric": {"__name__": "up", "instance": "a stranger"}, "value": [1.5, "1"]}]}}`)
	require.NoError(t, err)
	assert.Equal(t, []wire.Check{
		{Name: "head", OK: true}, {Name: "n1", Detail: "does not answer"}, {Name: "n2", Detail: "Overheating"}, {Name: "n3", Detail: "not checked yet"},
	}, got)
}

func TestHealthDistrustsItsSource(t *testing.T) {
	got, err := checks([]string{"n1"}, `{"data": {"result": [{"metric": {"instance": "n1", "alertname": "\u001b[2J"}}]}}`)
	require.NoError(t, err)
	assert.NotContains(t, got[0].Detail, "\x1b")
	_, err = checks([]string{"n1"}, "<html>")
	assert.ErrorContains(t, err, "Prometheus")
}
