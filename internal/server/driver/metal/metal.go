// Package metal builds tenancies on real machines, by directing the drivers beside it.
package metal

import (
	"errors"
	"log/slog"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/tenancy/site"
)

// New returns the hardware that a site's files describe. It is also a driver.Service.
func New(site *site.Site, logger *slog.Logger) (driver.Hardware, error) {
	return nil, errors.New("the site's files name no hardware; use --driver sim to try the server without any")
}
