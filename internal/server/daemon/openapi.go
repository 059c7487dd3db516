package daemon

import (
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/server/api"
	"github.com/billet/billet/internal/tenancy/wire"
	"github.com/billet/billet/internal/version"
)

// openAPI describes the API from the table that serves it.
func openAPI(endpoints []api.Endpoint) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	document := &huma.OpenAPI{
		OpenAPI:  "3.1.0",
		Info:     &huma.Info{Title: "billet-server", Version: version.Number},
		Servers:  []*huma.Server{{URL: wire.Base}},
		Security: []map[string][]string{{"token": {}}},
		Components: &huma.Components{
			Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}
	for _, endpoint := range endpoints {
		document.AddOperation(operation(endpoint, func(t reflect.Type) *huma.Schema { return schemas.Schema(t, true, "") }))
	}
	// Preview.Current is the one pointer that is sent as null.
	current := schemas.Map()["Preview"].Properties["current"]
	*current = huma.Schema{OneOf: []*huma.Schema{{Ref: current.Ref}, {Type: "null"}}}
	return document
}

func operation(endpoint api.Endpoint, schema func(reflect.Type) *huma.Schema) *huma.Operation {
	method, path := endpoint.Route.Split()
	reply := object("success", "data")
	reply.Properties = map[string]*huma.Schema{"success": {Type: "boolean"}, "data": {Type: "null"}}
	if endpoint.Data != nil {
		reply.Properties["data"] = schema(endpoint.Data)
	}
	op := &huma.Operation{
		Method: method, Path: path, Summary: endpoint.Summary, Parameters: parameters(endpoint),
		OperationID: strings.ToLower(method) + strings.NewReplacer("/{", "-by-", "}", "", "/", "-").Replace(path),
		Description: "Takes the token of a " + strings.Join(endpoint.Callers, " or ") + ".",
		Responses: map[string]*huma.Response{
			"200":     {Description: "Success", Content: asJSON(reply)},
			"default": {Description: "Refusal", Content: asJSON(schema(reflect.TypeFor[wire.Failure]()))},
		},
	}
	if endpoint.Body != nil {
		op.RequestBody = &huma.RequestBody{Content: asJSON(schema(endpoint.Body))}
	}
	if endpoint.Upload {
		form, texts := object("file"), &huma.Schema{Type: "array", Items: &huma.Schema{Type: "string"}}
		form.Properties = map[string]*huma.Schema{"file": {Type: "string", Format: "binary"}, "tenant": {Type: "string"}, "var": texts, "wipe": texts}
		op.RequestBody.Content["multipart/form-data"] = &huma.MediaType{Schema: form}
		reply.Properties["diagnostics"] = schema(reflect.TypeFor[diag.List]())
	}
	return op
}

func parameters(endpoint api.Endpoint) (list []*huma.Param) {
	add := func(in, name string) {
		list = append(list, &huma.Param{Name: name, In: in, Required: in == "path", Schema: &huma.Schema{Type: "string"}})
	}
	for segment := range strings.SplitSeq(string(endpoint.Route), "/") {
		if strings.HasPrefix(segment, "{") {
			add("path", strings.Trim(segment, "{}"))
		}
	}
	for _, name := range endpoint.Query {
		add("query", name)
	}
	if endpoint.Route == wire.CreateTenancy {
		add("header", wire.NameHeader)
	}
	return list
}

func object(required ...string) *huma.Schema { return &huma.Schema{Type: "object", Required: required} }

func asJSON(schema *huma.Schema) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{"application/json": {Schema: schema}}
}
