package driver_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/server/driver"
)

func TestScrubFindsThePasswordAsAPeerWouldRepeatIt(t *testing.T) {
	account := driver.Account{User: "admin", Password: v1.NewSecret(`a"b`)}
	for _, spelling := range []string{`a"b`, `a\"b`, "YWRtaW46YSJi"} {
		assert.EqualError(t, account.Scrub(errors.New("got "+spelling)), "got "+v1.Masked)
	}
	assert.ErrorIs(t, account.Scrub(errors.ErrUnsupported), errors.ErrUnsupported)
}
