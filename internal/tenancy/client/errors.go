package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/billet/billet/internal/tenancy/wire"
)

// unreachableError means that no reply came. The request may still have taken effect.
type unreachableError struct {
	server string
	cause  error
}

func (e unreachableError) Error() string {
	cause := e.cause
	if wrapper, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapper.Err
	}
	return fmt.Sprintf("no reply from %s: %v", e.server, cause)
}

func (e unreachableError) Unwrap() error { return e.cause }

// Status returns the HTTP status of a refusal, or 0.
func Status(err error) int {
	if failure, ok := errors.AsType[*wire.Failure](err); ok {
		return failure.Status
	}
	return 0
}

// IsPassing reports whether the same call may succeed later with nothing changed.
func IsPassing(err error) bool {
	_, unreachable := errors.AsType[unreachableError](err)
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return (unreachable && !distrusted && !errors.Is(err, http.ErrSchemeMismatch)) ||
		Status(err) == http.StatusTooManyRequests || Status(err) >= http.StatusInternalServerError
}

// IsGone reports whether the server said that a tenancy does not exist. The 404 of a proxy, or
// of a wrong path, does not say that.
func IsGone(err error) bool {
	return Status(err) == http.StatusNotFound && strings.HasPrefix(err.Error(), "No tenancy found")
}
