package controlplane

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
)

const statusBandwidthExceeded = 509

// Error is a call that failed.
type Error struct {
	Operation Operation
	// Status is the HTTP status, or 0 if there was no answer.
	Status                   int
	Code, Message, RequestID string
	// cause is set if there was no usable answer.
	cause error
}

// Error is one line.
func (e *Error) Error() string {
	message, details := e.Message, []string{e.Operation.Name()}
	if e.cause != nil {
		message = e.cause.Error()
	}
	if untrusted(e.cause) {
		message += "; for a private authority, set CDP_CA_BUNDLE"
	}
	if e.Status != 0 {
		details = append(details, strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, e.Code)))
	}
	if e.RequestID != "" {
		details = append(details, "request "+e.RequestID)
	}
	return OneLine(fmt.Sprintf("%s (%s)", message, strings.Join(details, ", ")))
}

func (e *Error) Unwrap() error { return e.cause }

// OneLine reduces each run of white space to a blank.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// explain reads an error body. One that is not CDP's, such as a proxy's page, is not quoted.
func (e *Error) explain(body []byte) {
	var reply struct {
		Code, Message, Error string
		ErrorMessages        []string
	}
	_ = json.Unmarshal(body, &reply) // Whatever fields did fit are used.
	e.Code = reply.Code
	e.Message = html.UnescapeString(cmp.Or(reply.Message, reply.Error, strings.Join(reply.ErrorMessages, "; "), http.StatusText(e.Status)))
}

func requestID(header http.Header) string {
	return cmp.Or(header.Get("X-Altus-Request-Id"), header.Get("X-Cdp-Request-Id"))
}

func untrusted(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}

// HasStatus reports whether the service answered with one of the HTTP statuses.
func HasStatus(err error, statuses ...int) bool {
	failure, is := errors.AsType[*Error](err)
	return is && slices.Contains(statuses, failure.Status)
}

// hasCode reports whether the service answered with that error code of its own, and not in an outage.
func hasCode(err error, code string) bool {
	failure, is := errors.AsType[*Error](err)
	return is && failure.Code == code && !Uncertain(err)
}

// Throttled reports that the service turned the call away unread.
func Throttled(err error) bool {
	return HasStatus(err, http.StatusTooManyRequests, statusBandwidthExceeded)
}

// Interrupted reports that the call or its answer was lost on the way. A write may have taken effect.
func Interrupted(err error) bool {
	failure, is := errors.AsType[*Error](err)
	return is && ((failure.cause != nil && !untrusted(failure.cause)) ||
		HasStatus(err, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout))
}

// Uncertain reports that the failure says nothing of the resource, nor of whether a write took effect.
func Uncertain(err error) bool {
	return Interrupted(err) || HasStatus(err, http.StatusInternalServerError)
}

// Rejected reports that the service read the request, and will not do it as things stand.
func Rejected(err error) bool {
	return HasStatus(err, http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed)
}

// NotEntitled reports that the tenant does not have the service at all.
func NotEntitled(err error) bool { return hasCode(err, "PATH_DISABLED") }

// notFound is the service's own word. A bare 404 may come from a proxy, or from a wrong endpoint.
func notFound(err error) bool { return hasCode(err, "NOT_FOUND") }
