package driver

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	v1 "github.com/billet/billet/api/v1"
)

// Account is a login to a BMC or a switch.
type Account struct {
	User     string
	Password v1.Secret
	TLS      *tls.Config
}

// Scrub keeps the password out of an error, in case the other side has repeated it.
func (a Account) Scrub(err error) error {
	password := a.Password.Reveal()
	if err == nil || password == "" {
		return err
	}
	quoted, basic := strconv.Quote(password), base64.StdEncoding.EncodeToString([]byte(a.User+":"+password))
	text := strings.NewReplacer(basic, v1.Masked, quoted[1:len(quoted)-1], v1.Masked, password, v1.Masked).Replace(err.Error())
	if text == err.Error() {
		return err
	}
	return errors.New(text)
}

// Await calls try at an interval until it succeeds. If the time runs out first, it returns the last error.
func Await(ctx context.Context, limit, interval time.Duration, try func(context.Context) error) error {
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var last error
	for {
		err := try(timed)
		if err == nil {
			return nil
		}
		// An attempt that was cut short says less than the one before it.
		if last == nil || timed.Err() == nil {
			last = err
		}
		select {
		case <-timed.Done():
			return cmp.Or(ctx.Err(), last)
		case <-time.After(interval):
		}
	}
}

// Serve answers HTTP at an address until ctx ends.
func Serve(ctx context.Context, address string, handler http.Handler) error {
	server := &http.Server{Addr: address, Handler: handler, ReadTimeout: time.Minute, MaxHeaderBytes: 16 << 10}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); ctx.Err() == nil {
		return err
	}
	return nil
}
