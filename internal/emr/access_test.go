package emr_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/emr"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/manifest"
	"github.com/billet/billet/internal/sandbox/awssim"
)

func TestDeniedPermissionIsOneLineWithTheCallAndTheFix(t *testing.T) {
	for action, code := range map[string]string{
		"iam:CreateRole": "AccessDenied", "ec2:DescribeSecurityGroups": "UnauthorizedOperation", "ssm:PutParameter": "AccessDeniedException",
		"elasticmapreduce:RunJobFlow": "AccessDeniedException", "route53:GetHostedZone": "AccessDenied",
	} {
		t.Run(action, func(t *testing.T) {
			inAccount(t, func(a *account) {
				_, operation, _ := strings.Cut(action, ":")
				a.refuse(operation, code, "You are not\nauthorized. Encoded authorization failure message: AAAA")
				err := a.try(cluster("etl", "zone_id: Z1", "service_role_enabled: false", "existing_service_role_arn: theirs", "ec2_autoscaling_role_enabled: false"))
				require.ErrorContains(a, err, action+": "+code+": You are not authorized. (grant the permission; deploy/iam/policy.json lists all that billet needs)")
				require.NotContains(a, err.Error(), "\n")
			})
		})
	}
}

func TestOwnRolesNeedNoIAMPermission(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Before = func(operation string) *awssim.Error {
			if strings.Contains(operation, "Role") || strings.Contains(operation, "InstanceProfile") {
				return &awssim.Error{Status: http.StatusForbidden, Code: "AccessDenied"}
			}
			return nil
		}
		etl := cluster("etl", "service_role_enabled: false", "existing_service_role_arn: theirs",
			"ec2_role_enabled: false", "existing_ec2_instance_profile_arn: theirs", "ec2_autoscaling_role_enabled: false")
		require.NotContains(a, a.apply(etl).State.Outputs, "ec2_role")
		a.settled(a.export("etl"))
		a.destroy(etl)
	})
}

func TestExpiredCredentialsSaySo(t *testing.T) {
	inAccount(t, func(a *account) {
		a.refuse("GetCallerIdentity", "ExpiredToken", "expired")
		require.EqualError(a, a.try(cluster("etl")), "EMRCluster/etl: sts:GetCallerIdentity: ExpiredToken: expired (the credentials have expired; sign in again)")
	})
}

func TestCredentialsForAnotherAccountAreRefused(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl", "account_id: 123456789012"))
		elsewhere := cluster("etl", "account_id: 012345678901")
		a.stopped(elsewhere, "account_id is 012345678901, but the credentials are for account 123456789012", replace)
		require.ErrorContains(a, a.planDestroy(elsewhere).Err(), "account_id is")
	})
}

// noNetwork fails the test on any request.
type noNetwork struct{ *testing.T }

func (n noNetwork) RoundTrip(request *http.Request) (*http.Response, error) {
	n.Errorf("a request went to %s", request.URL)
	return nil, http.ErrNotSupported
}

func planWith(t *testing.T, access engine.Access) error {
	set := manifest.Load([]string{manifest.Stdin}, strings.NewReader(cluster("etl")), emr.Kinds(), manifest.Apply)
	return engine.New(access).Plan(t.Context(), set.Targets, engine.Consent{}).Err()
}

func TestMissingCredentialsAreOneLineWithTheCallAndTheFix(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	err := planWith(t, engine.Access{Transport: noNetwork{t}})
	require.ErrorIs(t, err, engine.ErrNotConfigured)
	require.EqualError(t, err, "EMRCluster/etl: sts:GetCallerIdentity: AWS credentials are not configured: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")

	t.Setenv("AWS_ACCESS_KEY_ID", "the-operators")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "own")
	require.ErrorIs(t, planWith(t, engine.Access{Isolated: true, Transport: noNetwork{t}}), engine.ErrNotConfigured, "an isolated run must not use the process's")
}

func TestPartitions(t *testing.T) {
	for region, want := range map[string]struct{ partition, principal string }{
		"us-gov-west-1": {"aws-us-gov", `"elasticmapreduce.amazonaws.com"`},
		"cn-north-1":    {"aws-cn", `"elasticmapreduce.amazonaws.com.cn"`},
	} {
		t.Run(region, func(t *testing.T) {
			inAccount(t, func(a *account) {
				etl := cluster("etl", "region: "+region, "enable_ssm_access: true")
				a.apply(etl)
				require.Contains(a, a.sent("RunJobFlow")[0], `"ServiceRole":"arn:`+want.partition+`:iam::123456789012:role/etl-emr"`)
				require.Contains(a, strings.Join(a.sent("CreateRole"), ""), want.principal)
				require.Contains(a, a.sent("CreateVpcEndpoint")[0], "com.amazonaws."+region+".s3")
				for _, c := range a.calls {
					require.NotContains(a, c.body, "arn:aws:")
				}
				a.settled(a.export(region + "/etl"))
				require.Empty(a, notes(a.destroy(etl)))
			})
		})
	}
}
