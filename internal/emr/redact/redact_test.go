package redact_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/billet/billet/internal/emr/redact"
)

func TestNames(t *testing.T) {
	for _, name := range []string{
		"javax.jdo.option.ConnectionPassword", "fs.s3.awsSecretAccessKey", "fs.s3a.access.key", "fs.s3a.session.token", "AWS_ACCESS_KEY_ID",
		"spark.authenticate.secret", "ssl.server.keystore.keypassword", "bind_passwd", "db.pass", "PGPASSWORD", "fs.azure.account.key.lake.blob.core.windows.net",
		"ssl.keystore.keypass", "storepass", "pass", "spark.datasource.apiKey",
	} {
		assert.True(t, redact.Name(name), name)
	}
	for _, name := range []string{
		"spark.executor.memory", "fs.s3a.aws.credentials.provider", "spark.shuffle.sort.bypassMergeThreshold", "hive.cluster.delegation.token.store.class", "proxy.bypass",
	} {
		assert.False(t, redact.Name(name), name)
	}
}

func TestText(t *testing.T) {
	for _, text := range []string{
		"jdbc:mysql://db/hive?user=hive&password=@", "-Djavax.net.ssl.keyStorePassword=@ -Xmx4g", `module required username="u" password="@";`,
		`{"token": "@", "a": 1}`, "tool --db-password '@' --verbose", "postgres://user:@@db/name", "curl -H 'Authorization: Bearer @' x",
	} {
		var masker redact.Masker
		assert.Equal(t, strings.Replace(text, "@", "(secret)", 1), masker.Text("", strings.Replace(text, "@", "hunter2", 1)))
		assert.Equal(t, []string{"hunter2"}, masker.Values())
	}
}

func TestArgs(t *testing.T) {
	var masker redact.Masker
	assert.Equal(t, []string{"--password", "(secret)", "token=(secret)", "--ask-password", "--user", "me"},
		masker.Args("", []string{"--password", "a b", "token=c d", "--ask-password", "--user", "me"}))
}
