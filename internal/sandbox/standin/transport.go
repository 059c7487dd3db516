package standin

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
)

// Transport is an http.RoundTripper that calls its handler on the caller's goroutine, with no socket.
type Transport struct{ Handler http.Handler }

// RoundTrip serves one request.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	served := request.WithContext(request.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	defer served.Body.Close()
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	if served.RequestURI = request.URL.RequestURI(); served.Host == "" {
		served.Host = request.URL.Host
	}
	reply := &recorder{header: http.Header{}}
	t.Handler.ServeHTTP(reply, served)
	reply.WriteHeader(http.StatusOK)
	return &http.Response{
		Status: strconv.Itoa(reply.status) + " " + http.StatusText(reply.status), StatusCode: reply.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Request: request,
		Header: reply.header, Body: io.NopCloser(&reply.Buffer), ContentLength: int64(reply.Len()),
	}, nil
}

// recorder stands in for httptest.ResponseRecorder, to keep test code out of the CLI.
type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header { return r.header }

func (r *recorder) WriteHeader(status int) {
	if r.status == 0 {
		r.status = status
	}
}
