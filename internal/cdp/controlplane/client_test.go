package controlplane_test

import (
	"io"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestRetriesAndErrors(t *testing.T) {
	for _, test := range []struct {
		status, calls int
		body, message string
	}{
		{429, 10, `{"code": "RATE", "message": "slow down"}`, "slow down (listEnvironments, HTTP 429 RATE, request r-1)"},
		{503, 5, `<html>a proxy's page</html>`, "Service Unavailable (listEnvironments, HTTP 503, request r-1)"},
		{500, 1, `{"error": "two\nlines"}`, "two lines (listEnvironments, HTTP 500, request r-1)"},
		{403, 1, `{"errorMessages": ["a", "b"]}`, "a; b (listEnvironments, HTTP 403, request r-1)"},
		{307, 1, ``, "Temporary Redirect (listEnvironments, HTTP 307, request r-1)"},
		{200, 5, `<html>log in</html>`, "the reply is not the JSON that CDP sends (listEnvironments, HTTP 200, request r-1)"},
		{200, 2, `{"environments": [], "nextToken": "same"}`, "the pages of listEnvironments go round in a circle"},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			_, err := user{vars: vars{"CDP_ACCESS_TOKEN": "t"}}.call(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls++
				w.Header().Set("X-Altus-Request-Id", "r-1")
				w.Header().Set("Location", "https://elsewhere.invalid")
				w.WriteHeader(test.status)
				_, _ = io.WriteString(w, test.body)
			}))
			require.EqualError(t, err, test.message)
			require.Equal(t, test.calls, calls)
		})
	}
}
