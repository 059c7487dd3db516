package guest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/tenancy/wire"
)

// Health asks the tenancy's Prometheus for one check a machine.
func (c Cluster) Health(ctx context.Context) ([]wire.Check, error) {
	monitor := &shell{cluster: c, role: Sensu}
	defer monitor.close()
	query := url.QueryEscape(`up or ALERTS{alertstate="firing"}`)
	answer, err := monitor.run(ctx, "busybox wget -q -O - http://127.0.0.1:9090/api/v1/query?query="+query, nil)
	if err != nil {
		return nil, err
	}
	return checks(c.machines(), answer)
}

func checks(machines []string, answer string) ([]wire.Check, error) {
	var reply struct {
		Data struct {
			Result []struct {
				Metric struct{ Instance, AlertName string }
				Value  [2]any
			}
		}
	}
	if err := json.Unmarshal([]byte(answer), &reply); err != nil {
		return nil, fmt.Errorf("reading the answer of Prometheus: %w", err)
	}
	seen, faults := map[string]bool{}, map[string][]string{}
	for _, sample := range reply.Data.Result {
		name := sample.Metric.Instance
		seen[name] = true
		if sample.Metric.AlertName != "" {
			faults[name] = append(faults[name], sample.Metric.AlertName)
		} else if sample.Value[1] != "1" {
			faults[name] = append(faults[name], "does not answer")
		}
	}
	var checks []wire.Check
	for _, name := range machines {
		detail := strings.Join(faults[name], ", ")
		if !seen[name] {
			detail = "not checked yet"
		}
		checks = append(checks, wire.Check{Name: name, OK: detail == "", Detail: fmt.Sprintf("%.200s", diag.Printable(detail))})
	}
	return checks, nil
}
