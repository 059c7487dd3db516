package awssim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxRequest = 8 << 20
	requestID  = "00000000-0000-0000-0000-000000000000"
)

// Error is a refusal. As a handler, it answers a request in the protocol of the service it was signed for.
type Error struct {
	Status        int
	Code, Message string
}

func (e *Error) ServeHTTP(w http.ResponseWriter, r *http.Request) { readRequest(r).reply(w, nil, e) }

func fail(code, format string, args ...any) *Error {
	return &Error{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

// Operation returns the name of the call that a request makes. It consumes the body.
func Operation(r *http.Request) string { return readRequest(r).operation }

// object is a structure in a reply. Nil values are left out.
type object map[string]any

// optional leaves a zero value out of a reply.
func optional[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func epoch(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

type request struct {
	service, region, operation string
	// form holds the parameters of the query protocols, and of a URL.
	form url.Values
	body []byte
	// resource is the id in a Route 53 path.
	resource string
}

func readRequest(r *http.Request) request {
	var in request
	if r.Body != nil {
		in.body, _ = io.ReadAll(io.LimitReader(r.Body, maxRequest))
	}
	// The signature's scope is KEY/DATE/REGION/SERVICE/aws4_request.
	scope, _, _ := strings.Cut(r.Header.Get("Authorization"), "/aws4_request")
	if parts := strings.Split(scope, "/"); len(parts) >= 4 {
		in.region, in.service = parts[len(parts)-2], parts[len(parts)-1]
	}
	switch {
	case in.speaksJSON():
		_, in.operation, _ = strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	case in.service == "route53":
		in.form = r.URL.Query()
		in.operation, in.resource = route53Route(r)
	default:
		in.form, _ = url.ParseQuery(string(in.body))
		in.operation = in.form.Get("Action")
	}
	return in
}

func (r request) speaksJSON() bool { return r.service == "ssm" || r.service == "elasticmapreduce" }

// withInput adapts an operation of a JSON service.
func withInput[T any](operation func(*call, *T) (object, *Error)) func(*call) (object, *Error) {
	return func(c *call) (object, *Error) {
		var input T
		if err := json.Unmarshal(c.body, &input); err != nil {
			return nil, fail("SerializationException", "%v", err)
		}
		return operation(c, &input)
	}
}

func (r request) get(name string) string { return r.form.Get(name) }

func (r request) number(name string) int {
	number, _ := strconv.Atoi(r.get(name))
	return number
}

// members returns the prefixes LIST.1, LIST.2... for as long as they have the given field.
func (r request) members(list, field string) []string {
	var prefixes []string
	for {
		prefix := list + "." + strconv.Itoa(len(prefixes)+1)
		if !r.form.Has(prefix + field) {
			return prefixes
		}
		prefixes = append(prefixes, prefix)
	}
}

func (r request) list(name string) []string { return each(r.members(name, ""), r.get) }

func (r request) reply(w http.ResponseWriter, result object, failure *Error) {
	var body bytes.Buffer
	status, contentType := http.StatusOK, "text/xml"
	if failure != nil {
		status = cmp.Or(failure.Status, http.StatusBadRequest)
	}
	if r.speaksJSON() {
		contentType = "application/x-amz-json-1.1"
		if failure != nil {
			result = object{"__type": failure.Code, "Message": failure.Message}
		} else if result == nil {
			result = object{}
		}
		_ = json.NewEncoder(&body).Encode(result)
	} else {
		r.writeXML(&body, result, failure)
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.Header().Set("Date", time.Now().UTC().Format(http.TimeFormat))
	w.Header().Set("X-Amzn-Requestid", requestID)
	w.WriteHeader(status)
	_, _ = body.WriteTo(w)
}

func (r request) writeXML(body *bytes.Buffer, result object, failure *Error) {
	out := xmlWriter{body, "member"}
	switch {
	case failure != nil && r.service == "ec2":
		out.element("Response", object{"Errors": object{"Error": object{"Code": failure.Code, "Message": failure.Message}}, "RequestID": requestID})
	case failure != nil:
		out.element("ErrorResponse", object{"Error": object{"Type": "Sender", "Code": failure.Code, "Message": failure.Message}, "RequestId": requestID})
	case r.service == "ec2":
		xmlWriter{body, "item"}.element(r.operation+"Response", result)
	case r.service == "route53":
		out.element(r.operation+"Response", result)
	default:
		out.element(r.operation+"Response", object{r.operation + "Result": result, "ResponseMetadata": object{"RequestId": requestID}})
	}
}

type xmlWriter struct {
	*bytes.Buffer
	// item names the elements of a list.
	item string
}

// repeated is a list whose elements take its own name, with nothing around them.
type repeated []object

func (w xmlWriter) element(name string, value any) {
	if items, is := value.(repeated); is || value == nil {
		for _, item := range items {
			w.element(name, item)
		}
		return
	}
	w.WriteString("<" + name + ">")
	switch value := value.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			w.element(key, value[key])
		}
	case []object:
		w.element(w.item, repeated(value))
	case []string:
		for _, item := range value {
			w.element(w.item, item)
		}
	case time.Time:
		w.WriteString(value.UTC().Format(time.RFC3339))
	default:
		_ = xml.EscapeText(w, fmt.Append(nil, value))
	}
	w.WriteString("</" + name + ">")
}
