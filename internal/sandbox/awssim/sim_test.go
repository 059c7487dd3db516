package awssim_test

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/sandbox/awssim"
	"github.com/billet/billet/internal/sandbox/standin"
)

// account is a Sim with real delays on a fake clock, and the SDK's clients for it.
type account struct {
	*testing.T
	*awssim.Sim
	store  *standin.Store
	config aws.Config
	ec2    *ec2.Client
	emr    *emr.Client
	iam    *iam.Client
}

func inAccount(t *testing.T, test func(account)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		store := new(standin.Store)
		sim := awssim.New(store)
		sim.Delays = awssim.RealDelays()
		config := aws.Config{
			Region: "us-east-1", BaseEndpoint: new("https://aws.invalid"), RetryMaxAttempts: 1,
			Credentials: credentials.NewStaticCredentialsProvider("key", "secret", ""),
			HTTPClient:  &http.Client{Transport: standin.Transport{Handler: sim}},
		}
		test(account{t, sim, store, config, ec2.NewFromConfig(config), emr.NewFromConfig(config), iam.NewFromConfig(config)})
	})
}

// must returns the result of a call that has to succeed.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// refusal returns "CODE: message" for a call that AWS refused, or else nothing.
func refusal[T any](_ T, err error) string {
	if err == nil {
		return ""
	}
	if api, is := errors.AsType[smithy.APIError](err); is {
		return api.ErrorCode() + ": " + api.ErrorMessage()
	}
	return err.Error()
}

func TestRefusalsReachEachClient(t *testing.T) {
	inAccount(t, func(a account) {
		ctx := a.Context()
		require.Equal(a, awssim.Account, *must(sts.NewFromConfig(a.config).GetCallerIdentity(ctx, nil)).Account)
		a.Before = func(operation string) *awssim.Error {
			return &awssim.Error{Status: http.StatusForbidden, Code: "Denied", Message: "<" + operation + ">"}
		}
		require.Equal(a, "Denied: <DescribeSecurityGroups>", refusal(a.ec2.DescribeSecurityGroups(ctx, nil)))
		require.Equal(a, "Denied: <ListClusters>", refusal(a.emr.ListClusters(ctx, nil)))
		require.Equal(a, "Denied: <GetRole>", refusal(a.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: new("r")})))
		require.Equal(a, "Denied: <GetHostedZone>", refusal(route53.NewFromConfig(a.config).GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: new("Z1")})))
		require.Equal(a, map[string]int{"GetCallerIdentity": 1, "DescribeSecurityGroups": 1, "ListClusters": 1, "GetRole": 1, "GetHostedZone": 1}, a.Calls())
	})
}

func TestRolesTakeTimeAndLeaveInOrder(t *testing.T) {
	inAccount(t, func(a account) {
		ctx, name := a.Context(), new("etl-ec2")
		policy := new("arn:aws:iam::aws:policy/Any")
		create := &iam.CreateRoleInput{RoleName: name, AssumeRolePolicyDocument: new(`{"a": "b+c"}`)}
		require.Equal(a, "%7B%22a%22%3A%20%22b%2Bc%22%7D", *must(a.iam.CreateRole(ctx, create)).Role.AssumeRolePolicyDocument)
		create.RoleName = new("ETL-ec2")
		require.Contains(a, refusal(a.iam.CreateRole(ctx, create)), "EntityAlreadyExists")
		must(a.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: name, PolicyArn: policy}))
		must(a.iam.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: name}))

		add := &iam.AddRoleToInstanceProfileInput{InstanceProfileName: name, RoleName: name}
		require.Contains(a, refusal(a.iam.AddRoleToInstanceProfile(ctx, add)), "NoSuchEntity: The role with name")
		time.Sleep(a.Delays.IAM)
		must(a.iam.AddRoleToInstanceProfile(ctx, add))
		require.Contains(a, refusal(a.emr.RunJobFlow(ctx, launch())), "ValidationException: Invalid InstanceProfile:")
		time.Sleep(a.Delays.IAM / 2)
		require.Contains(a, refusal(a.emr.RunJobFlow(ctx, launch())), "AccessDeniedException: Failed to authorize instance profile")
		held := must(a.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: name})).InstanceProfile.Roles
		require.Equal(a, "arn:aws:iam::123456789012:role/etl-ec2", *held[0].Arn)

		remove := &iam.DeleteRoleInput{RoleName: name}
		require.Contains(a, refusal(a.iam.DeleteRole(ctx, remove)), "detach all policies")
		must(a.iam.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: name, PolicyArn: policy}))
		require.Contains(a, refusal(a.iam.DeleteRole(ctx, remove)), "remove roles from instance profile")
		must(a.iam.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: name, RoleName: name}))
		must(a.iam.DeleteRole(ctx, remove))
		require.Equal(a, []string{"profile etl-ec2"}, a.Inventory())
	})
}

func TestParametersAreCreatedOnceAndPaged(t *testing.T) {
	inAccount(t, func(a account) {
		ctx, client := a.Context(), ssm.NewFromConfig(a.config)
		put := func(name string, overwrite bool) (*ssm.PutParameterOutput, error) {
			return client.PutParameter(ctx, &ssm.PutParameterInput{Name: &name, Value: new("v"), Type: "String", Overwrite: &overwrite})
		}
		for letter := 'a'; letter <= 'y'; letter++ {
			must(put("/billet/emr/"+string(letter), false))
		}
		must(put("/billet/emrs/a", false))
		require.Contains(a, refusal(put("/billet/emr/a", false)), "ParameterAlreadyExists")
		require.EqualValues(a, 2, must(put("/billet/emr/a", true)).Version)

		var sizes []int
		for pages := ssm.NewGetParametersByPathPaginator(client, &ssm.GetParametersByPathInput{Path: new("/billet/emr")}); pages.HasMorePages(); {
			found := must(pages.NextPage(ctx)).Parameters
			sizes = append(sizes, len(found))
			must(client.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: found[0].Name}))
		}
		require.Equal(a, []int{10, 10, 5}, sizes)

		read := &ssm.GetParametersInput{Names: []string{"/billet/emr/a", "/billet/emr/b"}}
		require.Equal(a, []string{"/billet/emr/a"}, must(client.GetParameters(ctx, read)).InvalidParameters)
		require.Empty(a, must(client.GetParameters(ctx, read, func(o *ssm.Options) { o.Region = "eu-west-1" })).Parameters)
	})
}

func TestRecordsAreListedFromANameAndDeletedExactly(t *testing.T) {
	inAccount(t, func(a account) {
		ctx, client, zone := a.Context(), route53.NewFromConfig(a.config), new("/hostedzone/Z1")
		change := func(action dns.ChangeAction, name string, ttl int64) string {
			record := &dns.ResourceRecordSet{Name: &name, Type: "CNAME", TTL: &ttl, ResourceRecords: []dns.ResourceRecord{{Value: new("host")}}}
			return refusal(client.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
				HostedZoneId: zone, ChangeBatch: &dns.ChangeBatch{Changes: []dns.Change{{Action: action, ResourceRecordSet: record}}},
			}))
		}
		require.Equal(a, awssim.ZoneName, *must(client.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: zone})).HostedZone.Name)
		for _, name := range []string{"e", "D", "a", "c"} {
			require.Empty(a, change("CREATE", name+".example.test", 300))
		}
		require.Contains(a, change("CREATE", "a.example.test.", 300), "InvalidChangeBatch: [Tried to create")
		require.Contains(a, change("CREATE", "a.example.com", 300), "not permitted in zone")
		require.Contains(a, change("DELETE", "a.example.test", 60), "do not match")
		require.Empty(a, change("DELETE", "a.example.test", 300))

		listed := must(client.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: zone, StartRecordName: new("b.example.test"), MaxItems: new(int32(1))}))
		require.Len(a, listed.ResourceRecordSets, 1)
		require.Equal(a, "c.example.test.", *listed.ResourceRecordSets[0].Name)
		require.Equal(a, "host", *listed.ResourceRecordSets[0].ResourceRecords[0].Value)
		require.Equal(a, "d.example.test.", *listed.NextRecordName)
		require.Equal(a, zone, must(client.ListHostedZones(ctx, nil)).HostedZones[0].Id)
	})
}
