package cloud

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/billet/billet/internal/engine"
)

type credentialsError struct{ error }

func (e credentialsError) Unwrap() error { return e.error }

func errNoCredentials() error {
	return credentialsError{fmt.Errorf("AWS credentials are %w: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", engine.ErrNotConfigured)}
}

func code(err error) string {
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		return reply.ErrorCode()
	}
	return ""
}

// Is reports whether AWS answered with one of these error codes.
func Is(err error, codes ...string) bool { return err != nil && slices.Contains(codes, code(err)) }

// Says reports whether AWS answered with this code, in a message that contains text.
func Says(err error, code, text string) bool {
	return Is(err, code) && strings.Contains(err.Error(), text)
}

// Ignore returns nil in place of an error with one of these codes.
func Ignore(err error, codes ...string) error {
	if Is(err, codes...) {
		return nil
	}
	return err
}

// Throttled reports whether AWS refused the call for coming too soon.
func Throttled(err error) bool {
	_, throttled := retry.DefaultThrottleErrorCodes[code(err)]
	return throttled
}

// Denied reports whether the credentials lack a permission.
func Denied(err error) bool {
	return Is(err, "AccessDenied", "AccessDeniedException", "UnauthorizedOperation")
}

// Transient reports whether the same call may work later.
func Transient(err error) bool {
	return err != nil && retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

// HadNoEffect reports whether a failed call is known not to have been carried out.
// EMR reports its own faults with status 400 too.
func HadNoEffect(err error) bool {
	if _, unsigned := errors.AsType[credentialsError](err); unsigned {
		return true
	}
	if _, unsent := errors.AsType[smithy.InvalidParamsError](err); unsent {
		return true
	}
	reply, replied := errors.AsType[*smithyhttp.ResponseError](err)
	return replied && reply.HTTPStatusCode() < http.StatusInternalServerError && code(err) != "" &&
		!strings.HasPrefix(code(err), "Internal") && !strings.HasPrefix(code(err), "RequestTimeout")
}

// Explain shortens an SDK error to one line that names the call and, where it is known, the fix.
func Explain(err error) error {
	call, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	whole := call.Error()
	if missing, ok := errors.AsType[credentialsError](call); ok {
		// Whichever call came first, it is the one that every run begins with.
		return explainedError{"sts:GetCallerIdentity: " + missing.Error(), err}
	}
	// An EMR call first asks who we are, and fails with that call's error.
	if inner, ok := errors.AsType[*smithy.OperationError](call.Err); ok {
		call = inner
	}
	text := action(call.ServiceID, call.OperationName) + ": " + cause(call)
	return explainedError{strings.Replace(err.Error(), whole, text, 1), err}
}

func cause(call *smithy.OperationError) string {
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](call); ok {
		return "no reply from AWS: " + unsent.Err.Error()
	}
	reply, ok := errors.AsType[smithy.APIError](call)
	if !ok {
		return call.Err.Error()
	}
	message, _, _ := strings.Cut(reply.ErrorMessage(), " Encoded authorization failure message")
	text := strings.TrimSuffix(reply.ErrorCode()+": "+strings.Join(strings.Fields(message), " "), ": ")
	switch {
	case Denied(call):
		return text + " (grant the permission; deploy/iam/policy.json lists all that billet needs)"
	case Is(call, "ExpiredToken", "ExpiredTokenException", "RequestExpired"):
		return text + " (the credentials have expired; sign in again)"
	case Is(call, "InvalidClientTokenId", "UnrecognizedClientException", "AuthFailure", "SignatureDoesNotMatch", "InvalidSignatureException"):
		return text + " (check AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"
	}
	return text
}

type explainedError struct {
	text  string
	cause error
}

func (e explainedError) Error() string { return e.text }
func (e explainedError) Unwrap() error { return e.cause }
