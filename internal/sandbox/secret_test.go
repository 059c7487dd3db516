package sandbox_test

import (
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/sandbox"
)

func TestNoSecretReachesTheFolder(t *testing.T) {
	const secret = "PlantedSecret4711"
	dir := t.TempDir()
	client := emr.NewFromConfig(aws.Config{
		Region: "us-east-1", BaseEndpoint: new("https://" + sandbox.AWSHost), HTTPClient: &http.Client{Transport: open(t, dir).Access().Transport},
		Credentials: credentials.NewStaticCredentialsProvider("sandbox", "sandbox", ""),
	})
	configurations := []types.Configuration{{Properties: map[string]string{"fs.s3a.secret.key": secret, "url": "jdbc:mysql://hive:" + secret + "@db"}}}
	_, err := client.RunJobFlow(t.Context(), &emr.RunJobFlowInput{
		Name: new("nightly"), ReleaseLabel: new("emr-7.12.0"), JobFlowRole: new("nodes"), Configurations: configurations,
		KerberosAttributes: &types.KerberosAttributes{Realm: new("LAB"), KdcAdminPassword: new(secret)},
		BootstrapActions: []types.BootstrapActionConfig{{
			Name: new("install"), ScriptBootstrapAction: &types.ScriptBootstrapActionConfig{Path: new("s3://code/install.sh"), Args: []string{"--token=" + secret}},
		}},
		Steps: []types.StepConfig{{Name: new("load"), HadoopJarStep: &types.HadoopJarStepConfig{Jar: new("load.jar"), Args: []string{"--password", secret}}}},
		Instances: &types.JobFlowInstancesConfig{InstanceGroups: []types.InstanceGroupConfig{
			{InstanceRole: "MASTER", InstanceType: new("m5.xlarge"), InstanceCount: new(int32(1)), Configurations: configurations},
		}},
	})
	require.NoError(t, err)
	require.Contains(t, contents(t, dir), "nightly")
	require.NotContains(t, contents(t, dir), secret)
}
