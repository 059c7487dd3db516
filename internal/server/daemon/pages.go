package daemon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	"github.com/billet/billet/internal/server/api"
	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/server/web"
	"github.com/billet/billet/internal/tenancy/wire"
)

// pages is the API, and all that is served beside it without a token.
func pages(manager *lease.Manager, routes *api.API) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", web.Handler())
	mux.Handle(wire.Base+"/", routes.Handler())
	mux.Handle("GET /metrics", metrics(manager.DB, routes))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if _, err := store.Get(r.Context(), manager.DB, func(tx *store.Tx) (bool, error) { return lease.Used(tx), nil }); err != nil {
			http.Error(w, "the server cannot use its database", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(openAPI(routes.Endpoints())) })
	for _, path := range []string{"/openapi.json", wire.Base + "/openapi.json"} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			text, err := document()
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(text)
		})
	}
	return mux
}
