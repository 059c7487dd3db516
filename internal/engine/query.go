package engine

import (
	"context"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
)

// Query is a search that has parameters of its own, where Find has only a name.
type Query interface {
	// Parameters describes what the search takes.
	Parameters() *param.Type
	// Decode reads and checks the parameters. The search must not be run if there are errors.
	Decode(parameters *document.Node, options param.Options) (Search, diag.List)
}

// Search returns what fits, in a stable order. Finding nothing is not an error.
type Search func(ctx context.Context, access Access) ([]State, error)

// QueryOf is a Query whose parameters are the struct Q.
type QueryOf[Q any] struct {
	// Check, if set, reports the faults that the tags of Q cannot express.
	Check func(query *Q, report *param.Report)
	Run   func(ctx context.Context, access Access, query *Q) ([]State, error)
}

// Parameters describes Q.
func (QueryOf[Q]) Parameters() *param.Type { return param.TypeOf[Q]() }

// Decode fills a Q and binds Run to it.
func (q QueryOf[Q]) Decode(parameters *document.Node, options param.Options) (Search, diag.List) {
	query := new(Q)
	report := param.Decode(parameters, query, options)
	if q.Check != nil {
		q.Check(query, report)
	}
	return func(ctx context.Context, access Access) ([]State, error) { return q.Run(ctx, access, query) }, report.Diagnostics
}
