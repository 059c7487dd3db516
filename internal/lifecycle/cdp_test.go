package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
)

func environment(name, cloud string) resource {
	spec := object{"cloud": cloud, "credential": "first", "vpc_id": "vpc-1", "subnet_ids": []string{"subnet-a", "subnet-b"}}
	maps.Copy(spec, map[string]object{
		"aws": {
			"region": "us-east-1", "log_location": "s3a://logs/cdp", "log_identity": "arn:aws:iam::123456789012:instance-profile/logs",
			"public_key_id": "ops", "default_sg": "sg-1", "knox_sg": "sg-2",
		},
		"azure": {
			"region": "westeurope", "log_location": "abfs://logs@example.dfs.core.windows.net", "log_identity": "/subscriptions/0/logs",
			"public_key_text": "ssh-rsa AAAAB3NzaC1yc2E ops", "resource_gp": "cdp", "inbound_cidr": "10.0.0.0/8",
		},
		"gcp": {
			"region": "us-central1", "log_location": "gs://logs/cdp", "log_identity": "logs@example.iam.gserviceaccount.com",
			"public_key_text": "ssh-rsa AAAAB3NzaC1yc2E ops", "project": "network",
		},
	}[cloud])
	return newResource("CDPEnvironment", name, spec)
}

func workspace(environment, name string) resource {
	return newResource("MLWorkspace", name, object{"environment": environment})
}

func cdpNeighbours(*scenario) []resource {
	return []resource{environment("analytics-2", "aws"), workspace("analytics-2", "research")}
}

func cdpInventory(s *scenario) []string { return s.services.CDP.Inventory() }

func cdpExists(s *scenario) (lines []string) {
	for _, r := range s.resources {
		if r.Kind == "MLWorkspace" {
			lines = append(lines, fmt.Sprint("ML workspace ", r.Spec["environment"], "/", r.name()))
		} else {
			lines = append(lines, "CDP environment "+r.name())
		}
	}
	return lines
}

// other returns a choice that differs from the current value.
func other(s *scenario, current any, choices ...any) any {
	for {
		if choice := pick(s, choices...); fmt.Sprint(choice) != fmt.Sprint(current) {
			return choice
		}
	}
}

// vary gives a random one of the parameters another of its values.
func vary(s *scenario, spec object, parameters ...parameter) {
	p := pick(s, parameters...)
	if spec[p.name] = other(s, spec[p.name], p.values...); spec[p.name] == nil {
		delete(spec, p.name)
	}
}

// parameter is a name with some values that it can have. Nil leaves it out.
type parameter struct {
	name   string
	values []any
}

func oneOf(name string, values ...any) parameter { return parameter{name, values} }

func environments() *subject {
	edit := func(s *scenario, spec object) {
		vary(s, spec,
			oneOf("credential", "first", "second"), oneOf("tags", object{"team": "data"}, object{"team": "ml", "cost": "7"}),
			oneOf("subnet_ids", []string{"subnet-a", "subnet-b"}, []string{"subnet-a", "subnet-b", "subnet-c"}),
			oneOf("proxy", "near", "far"), oneOf("workload_analytics", true, false), oneOf("state", "started", "stopped"),
			oneOf("freeipa", object{"instanceCountByGroup": 2}, object{"instanceCountByGroup": 3}))
	}
	return &subject{
		kind: "CDPEnvironment", neighbours: cdpNeighbours, inventory: cdpInventory, exists: cdpExists, writes: [3]int{1, 2, 1},
		once: []string{"createAWSEnvironment", "createAzureEnvironment", "createGCPEnvironment", "startEnvironment", "stopEnvironment", "upscaleFreeipa", "downscaleFreeipa"},
		grow: func(s *scenario) {
			spec := s.resources[0].Spec
			spec["state"] = other(s, cmp.Or(spec["state"], any("started")), "started", "stopped")
		},
		draw: func(s *scenario) []resource {
			r := environment("analytics", pick(s, "aws", "azure", "gcp"))
			for range s.random.IntN(4) {
				edit(s, r.Spec)
			}
			return []resource{r}
		},
		edit: func(s *scenario) {
			spec := s.resources[0].Spec
			mayBeStopped := spec["state"] != nil
			for range 1 + s.random.IntN(3) {
				edit(s, spec)
			}
			if mayBeStopped { // Only a running environment can be changed.
				spec["state"] = "started"
			}
		},
	}
}

func workspaces() *subject {
	group := func(name string, most int) object {
		return object{"name": name, "instanceType": "m5.2xlarge", "autoscaling": object{"minInstances": 1, "maxInstances": most}}
	}
	grow := func(s *scenario) {
		cluster := s.resources[0].Spec["k8s_request"].(object)
		groups := cluster["instanceGroups"].([]object)
		cluster["instanceGroups"] = append(groups, group(fmt.Sprint("extra", len(groups)), 2))
	}
	return &subject{
		kind: "MLWorkspace", grow: grow, neighbours: cdpNeighbours, inventory: cdpInventory, exists: cdpExists, writes: [3]int{2, 1, 2},
		once: []string{"createWorkspace", "addInstanceGroups"},
		draw: func(s *scenario) []resource {
			// It goes into the neighbour's environment, or one of its own under the name of the neighbour's workspace.
			all := []resource{workspace("analytics-2", "research-2")}
			if s.oneIn(2) {
				all = []resource{workspace("analytics", "research"), environment("analytics", "aws"), workspace("analytics", "serving")}
			}
			spec := all[0].Spec
			spec["monitoring"], spec["governance"] = s.oneIn(2), s.oneIn(2)
			spec["k8s_request"] = object{"environmentName": spec["environment"], "instanceGroups": []object{group("cpu", 4)}}
			spec["database"] = object{
				"existingDatabaseHost": "db.example.test", "existingDatabasePort": "5432", "existingDatabaseName": "ml",
				"existingDatabaseUser": "ml", "existingDatabasePassword": secret,
			}
			return all
		},
		edit: func(s *scenario) {
			spec := s.resources[0].Spec
			cluster := spec["k8s_request"].(object)
			switch groups := cluster["instanceGroups"].([]object); s.random.IntN(3) {
			case 0:
				groups[0]["autoscaling"].(object)["maxInstances"] = 5 + s.random.IntN(20)
			case 1:
				grow(s)
			default:
				vary(s, spec, oneOf("ip_addresses", []string{"10.0.0.0/8"}, []string{"10.0.0.0/8", "192.0.2.0/24"}))
			}
		},
	}
}
