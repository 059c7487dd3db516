package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/server/api"
	"github.com/billet/billet/internal/server/database"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/metal"
	"github.com/billet/billet/internal/server/driver/sim"
	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
)

// smallSite is the most nodes that the simulator makes Available before it serves, so that a
// script may create a tenancy as soon as the server answers.
const smallSite = 1000

// run checks all that it can before it touches the database.
func (o *serveOptions) run(ctx context.Context, log *slog.Logger) error {
	options, err := o.equip(log)
	if err != nil {
		return err
	}
	folder, err := o.folder()
	if err != nil {
		return err
	}
	server, listener, err := o.bind(ctx, log)
	if err != nil {
		return err
	}
	defer listener.Close()
	unlock, err := lockDatabase(o.address())
	if err != nil {
		return err
	}
	defer unlock()
	if options.DB, err = database.Open(ctx, o.address()); err != nil {
		return err
	}
	defer options.DB.Close()
	manager, err := o.openManager(ctx, options, folder)
	if err != nil {
		return err
	}
	return serve(ctx, manager, server, listener)
}

// equip reads the site, and reaches for real hardware unless told to simulate it.
func (o *serveOptions) equip(log *slog.Logger) (options lease.Options, err error) {
	options = lease.Options{Simulated: o.driver == "sim", Log: log}
	switch {
	case o.driver != "" && !options.Simulated:
		return options, fmt.Errorf(`--driver takes only "sim", not %q; real drivers are chosen in the site's files`, o.driver)
	case o.simDelay < 0 || (o.simDelay != 0 && !options.Simulated):
		return options, errors.New("--sim-delay needs --driver sim, and cannot be negative")
	}
	var faults diag.List
	if options.Site, faults = site.Load(o.site); options.Site == nil {
		return options, fmt.Errorf("the site has faults:\n%w", faults.Err())
	}
	for _, warning := range faults {
		log.Warn(warning.String())
	}
	if !options.Simulated {
		options.Hardware, err = metal.New(options.Site, log)
	}
	return options, err
}

func (o *serveOptions) bind(ctx context.Context, log *slog.Logger) (*http.Server, net.Listener, error) {
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 3 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	if o.certificate != "" {
		certificate, err := tls.LoadX509KeyPair(o.certificate, o.key)
		if err != nil {
			return nil, nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err == nil && server.TLSConfig == nil && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("tokens will cross the network unencrypted; give --tls-cert and --tls-key, or put a TLS proxy in front")
	}
	return server, listener, err
}

func (o *serveOptions) openManager(ctx context.Context, options lease.Options, folder secrets) (manager *lease.Manager, err error) {
	if options.Simulated {
		options.Hardware = sim.New(options.DB, o.simDelay)
		options.Log.Warn("all hardware is simulated")
	} else if err := folder.equip(ctx, &options); err != nil {
		return nil, err
	}
	if manager, err = lease.Open(ctx, options); err != nil {
		return nil, folder.explain(err)
	}
	if err := folder.setAdminToken(ctx, manager); err != nil {
		return nil, err
	}
	if options.Simulated && o.simDelay == 0 && len(options.Site.Nodes) <= smallSite {
		err = manager.Drain(ctx)
	}
	return manager, err
}

// serve returns when ctx ends or a part fails, once all the parts have stopped.
func serve(ctx context.Context, manager *lease.Manager, server *http.Server, listener net.Listener) error {
	routes := api.New(manager)
	server.Handler = pages(manager, routes)
	url := "http://" + listener.Addr().String()
	if server.TLSConfig != nil {
		url, listener = "https://"+listener.Addr().String(), tls.NewListener(listener, server.TLSConfig)
	}
	manager.Log.Info("serving", "page", url, "api", url+wire.Base, "nodes", len(manager.Site.Nodes))

	group, ctx := errgroup.WithContext(ctx)
	// The hardware's services outlast the jobs, which would otherwise fail for the lack of them.
	services, stopServices := context.WithCancel(context.WithoutCancel(ctx))
	if service, has := manager.Hardware.(driver.Service); has {
		group.Go(func() error { return ignore(service.Run(services, routes.TenancyHandler()), context.Canceled) })
	}
	group.Go(func() error {
		defer stopServices()
		manager.Run(ctx)
		return nil
	})
	group.Go(func() error { return ignore(server.Serve(listener), http.ErrServerClosed) })
	group.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		return ignore(server.Shutdown(grace), context.DeadlineExceeded)
	})
	return group.Wait()
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
