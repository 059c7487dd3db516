package ansible

// differences states the right outcome of each recorded case that has a defect, fails, or differs on purpose.
func differences() map[string]outcome {
	const (
		available, stopped, installed = `"status":"AVAILABLE"`, `"status":"ENV_STOPPED"`, `"instanceStatus":"installation:finished"`
		// The mock knows no call that updates in place, so billet's must end in its refusal.
		notInTheMock = "UNIMPLEMENTED"
	)
	none, only := []string{}, func(operations ...string) []string { return operations }
	changed := outcome{changed: true}
	created := func(operation, sends string) outcome {
		return outcome{changed: true, writes: only(operation), sends: sends, returns: `"action":"create"`}
	}
	deleted := outcome{changed: true, writes: only("deleteWorkspace"), returns: `"workspace":{}`}
	return map[string]outcome{
		// Failures without a defect: the same requests, and a message that gives the cause.
		"env-invalid-name":         {fails: "Bad_Name"},
		"env-present-name-only":    {fails: "credential"},
		"env-missing-region":       {fails: "region"},
		"env-start-missing":        {fails: "does not exist"},
		"env-start-create-failed":  {fails: "CREATE_FAILED"},
		"env-stop-create-failed":   {fails: "CREATE_FAILED"},
		"env-create-rejected":      {fails: "Region is not valid"},
		"ml-create-no-environment": {fails: "environment"},
		"ml-info-name-only":        {fails: "environment"},

		// On purpose: an update in place, and a document that is always the resource as last seen.
		"env-drift-subnets":    {fails: notInTheMock, writes: only("updateSubnet"), sends: `{"subnetIds": ["subnet-1", "subnet-2", "subnet-3"]}`},
		"env-example-6-delete": {changed: true, returns: `"environment":{}`},
		"env-delete-nowait":    {changed: true, returns: `"status":"DELETE_INITIATED"`},

		// D1: changed. D3 also has TestWorkspaceTLSLeavesCertificateChecksOn, and D4 TestPlaybookFeatures.
		"env-example-4-stop":                     changed,
		"env-example-5-start":                    changed,
		"env-stop-nowait":                        {changed: true, returns: `"status":"STOP_DATAHUB_STARTED"`},
		"ml-example-1-create-no-tls":             changed,
		"ml-example-2-k8s-request-wait-moved-up": changed,
		"ml-example-3-delete-nowait":             {changed: true, returns: `"instanceStatus":"deprovision:started"`},
		"ml-create-minimal":                      changed,
		"ml-create-all":                          changed,
		"ml-create-alias-enable-tls":             changed,
		"ml-delete":                              changed,

		// D2: check mode.
		"env-check-create": changed,
		"env-check-delete": {changed: true, returns: available},
		"env-check-stop":   {changed: true, returns: available},
		"env-check-start":  {changed: true, returns: stopped},
		"ml-check-create":  changed,
		"ml-check-delete":  changed,

		// D4: secrets.
		"env-info-proxy-password": {returns: `"password":"(secret)"`},

		// D5 and D6: workspaces that were not deleted, or were waited for in vain.
		"ml-delete-by-crn":                  deleted,
		"ml-delete-describe-500":            {fails: "Internal error"},
		"ml-delete-while-installing-nowait": {changed: true, writes: only("deleteWorkspace"), returns: `"instanceStatus":"deprovision:started"`},
		"ml-delete-provision-failed":        deleted,
		"ml-delete-suspended":               deleted,
		"ml-present-after-modify":           {returns: `"instanceStatus":"modify:finished"`},

		// D7 and D8: statuses, and the causes of failures.
		"env-start-while-network-creating": {writes: none},
		"env-stop-while-stopping":          {writes: none},
		"env-delete-while-deleting":        {writes: none, returns: `"environment":{}`},
		"env-start-while-deleting":         {fails: "DELETE_INITIATED", writes: none},
		"env-start-ends-failed":            {changed: true, fails: "START_FREEIPA_FAILED"},
		"env-create-ends-failed":           {changed: true, fails: "CREATE_FAILED"},
		"ml-create-ends-failed":            {changed: true, fails: "installation:failed"},
		"env-describe-denied":              {fails: "Not allowed"},

		// D9 and D10: runs that failed over what was never asked for.
		"env-drift-add-description":          {fails: "description cannot be changed"},
		"env-drift-add-backup":               {fails: "backup_location cannot be changed"},
		"env-rerun-before-freeipa-exists":    {returns: available},
		"env-rerun-three-freeipa-nodes":      {returns: available},
		"env-rerun-freeipa-multiaz-only":     {returns: available},
		"env-rerun-key-id-and-text-returned": {returns: available},
		"env-drift-proxy-omitted":            {returns: available},

		// D11: differences that were passed over.
		"env-drift-credential-with-cloud": {changed: true, writes: only("changeEnvironmentCredential"), returns: `"credentialName":"another-credential"`},
		"env-drift-tags-analytics":        {fails: notInTheMock, writes: only("setTelemetryFeatures")},
		"env-drift-azure-subnets":         {fails: notInTheMock, writes: only("updateSubnet"), sends: `{"subnetIds": ["other"]}`},
		"ml-drift-ip-addresses":           {fails: notInTheMock, writes: only("modifyWorkspaceLoadBalancer"), sends: `{"loadBalancerIPAllowLists": ["10.0.0.0/8"]}`},

		// D12, D13 and D14: parameters that were dropped or refused.
		"env-azure-all": created("createAzureEnvironment", `{"proxyConfigName": "corp-proxy", "freeIpa": {"multiAz": true},
			"availabilityZones": ["zone-a", "zone-b"], "endpointAccessGatewayScheme": "PUBLIC"}`),
		"env-gcp-all": created("createGCPEnvironment", `{"proxyConfigName": "corp-proxy", "freeIpa": {"multiAz": true},
			"securityAccess": {"securityGroupIdForKnox": "fw-knox"}, "endpointAccessGatewayScheme": "PUBLIC"}`),
		"env-aws-private-gateway-subnets":     created("createAWSEnvironment", `{"endpointAccessGatewaySubnetIds": ["subnet-9"]}`),
		"env-azure-network-cidr":              created("createAzureEnvironment", `{"newNetworkParams": {"networkCidr": "10.10.0.0/16"}}`),
		"env-azure-inbound-cidr":              created("createAzureEnvironment", `{"securityAccess": {"cidr": "10.0.0.0/8"}}`),
		"env-azure-no-public-ip":              created("createAzureEnvironment", `{"usePublicIp": false}`),
		"env-gcp-no-project":                  created("createGCPEnvironment", `{"existingNetworkParams": {"networkName": "net-1"}}`),
		"env-gcp-freeipa-multiaz-only":        created("createGCPEnvironment", `{"freeIpa": {"instanceCountByGroup": 2, "multiAz": true}}`),
		"env-alias-proxy-config":              created("createAWSEnvironment", `{"proxyConfigName": "p"}`),
		"ml-create-numeric-tag":               created("createWorkspace", `{"provisionK8sRequest": {"tags": [{"key": "cost", "value": "42"}]}}`),
		"ml-create-documented-maxinstance":    created("createWorkspace", `{"provisionK8sRequest": {"instanceGroups": [{"autoscaling": {"maxInstances": 2}}]}}`),
		"ml-example-2-k8s-request-as-printed": {changed: true, writes: only("createWorkspace"), returns: installed, warns: "k8s_request.wait"},
		"env-documented-profile":              {returns: available},
		"env-documented-verify-endpoint-tls":  {returns: available},

		// D18.
		"env-strict-create":            created("createAWSEnvironment", ""),
		"env-aws-freeipa-multiaz-only": created("createAWSEnvironment", `{"freeIpa": {"instanceCountByGroup": 2, "multiAz": true}}`),
		"env-debug":                    {returns: `"sdk_out_lines":["`},
		"ml-noop-nowait":               {returns: installed},
	}
}
