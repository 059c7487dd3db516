package cdp

import "github.com/billet/billet/internal/engine"

// Kinds returns the kinds that this package implements.
func Kinds() engine.Kinds { return nil }
