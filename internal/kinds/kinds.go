// Package kinds is the list of kinds. Front ends know them only through it.
package kinds

import (
	"slices"

	"github.com/billet/billet/internal/cdp"
	"github.com/billet/billet/internal/emr"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/tenancy"
)

// All returns every kind. Call it once: kinds keep rate limits and connections between runs.
func All() engine.Kinds {
	return slices.Concat(emr.Kinds(), cdp.Kinds(), tenancy.Kinds())
}
