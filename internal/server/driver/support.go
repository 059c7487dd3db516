package driver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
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
	if password := a.Password.Reveal(); err != nil && password != "" && strings.Contains(err.Error(), password) {
		return errors.New(strings.ReplaceAll(err.Error(), password, v1.Masked))
	}
	return err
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
