package api

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/tffile"
	"github.com/billet/billet/internal/tenancy/wire"
)

// submission is a Change or, in place of its spec, a tenancy file.
type submission struct {
	wire.Change
	file   *spec.File
	inputs []tffile.Input
	// tenant is for the preview of a file for a new tenancy.
	tenant string
}

func (c *call) readSubmission() (s submission, err error) {
	if strings.HasPrefix(strings.ToLower(c.Header.Get("Content-Type")), "multipart/") {
		err = c.readForm(&s)
	} else if err = c.readJSON(&s.Change); isStatus(err, http.StatusBadRequest) {
		err = nil // more likely a file sent in the wrong way
	}
	if err == nil && s.file == nil && s.Spec == nil {
		err = wire.Refuse(http.StatusBadRequest, `send the tenancy file as the form field "file" (curl -F file=@main.tf), or JSON with a "spec"`)
	}
	return s, err
}

func isStatus(err error, status int) bool {
	failure, refused := errors.AsType[*wire.Failure](err)
	return refused && failure.Status == status
}

// readForm streams the parts, since ParseMultipartForm may leave the file on disk.
func (c *call) readForm(s *submission) error {
	form, err := c.MultipartReader()
	if err != nil {
		return unreadable(err)
	}
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that was cut short gives a wrapped EOF
			return nil
		} else if err != nil {
			return unreadable(err)
		}
		data, err := io.ReadAll(part)
		switch {
		case err != nil:
			return unreadable(err)
		case part.FormName() == "wipe":
			s.Wipe = append(s.Wipe, strings.Fields(strings.ReplaceAll(string(data), ",", " "))...)
		case part.FormName() == "tenant":
			s.tenant = string(data)
		case part.FormName() == "var":
			s.inputs = append(s.inputs, tffile.Input{Assignment: cmp.Or(string(data), " ")})
		case part.FormName() == "file" && s.file == nil:
			name := cmp.Or(part.FileName(), "file")
			s.file = &spec.File{Name: name[max(0, len(name)-255):], Data: data}
		default:
			return wire.Refuse(http.StatusBadRequest, `the form takes one field "file" and any number of "var" and "wipe", not this %.40q`, part.FormName())
		}
	}
}

// evaluate returns nil if the submission has errors. The names are for a file, which has none of its own.
func (a *API) evaluate(c *call, s submission, tenant, tenancy string) (*v1.TenancySpec, diag.List, error) {
	if err := a.evaluating.Acquire(c.ctx, 1); err != nil {
		return nil, nil, err
	}
	defer a.evaluating.Release(1)
	if s.file == nil {
		evaluated, faults := spec.FromJSON(s.Spec, a.manager.Rules)
		return evaluated, faults, nil
	}
	s.file.Tenant, s.file.Tenancy, s.file.Inputs = tenant, tenancy, s.inputs
	evaluated, faults := spec.FromFile(*s.file, a.manager.Rules)
	return evaluated, faults, nil
}

// accept is evaluate that refuses a submission with errors.
func (a *API) accept(c *call, s submission, tenant, tenancy string) (*v1.TenancySpec, error) {
	evaluated, faults, err := a.evaluate(c, s, tenant, tenancy)
	if err == nil && evaluated == nil {
		err = &wire.Failure{Status: http.StatusUnprocessableEntity, Reason: faults.Only(diag.Error).Sorted().String(), Diagnostics: faults}
	}
	c.warnings = faults
	return evaluated, err
}

func (a *API) createTenancy(c *call, s submission) (string, error) {
	tenant, err := a.manager.TenantName(c.ctx, c.caller, c.tenant())
	if err != nil {
		return "", err
	}
	name := c.Header.Get(wire.NameHeader)
	if name == "" && s.file != nil {
		return "", wire.Refuse(http.StatusBadRequest, "name the tenancy in the header %s: NAME", wire.NameHeader)
	}
	if err := spec.CheckName(name); err != nil && name != "" {
		return "", wire.Refuse(http.StatusUnprocessableEntity, "the header %s: %v", wire.NameHeader, err)
	}
	evaluated, err := a.accept(c, s, tenant, name)
	if err != nil {
		return "", err
	}
	if evaluated.Tenant != tenant || evaluated.Name != cmp.Or(name, evaluated.Name) {
		return "", wire.Refuse(http.StatusUnprocessableEntity, "the spec's tenant and name must be those of the path and the header %s", wire.NameHeader)
	}
	return a.manager.Create(c.ctx, c.caller, evaluated)
}

func (a *API) updateTenancy(c *call, s submission) (*wire.Tenancy, error) {
	current, err := a.manager.Tenancy(c.ctx, c.caller, c.tenancy())
	if err != nil {
		return nil, err
	}
	evaluated, err := a.accept(c, s, current.Tenant, current.Name)
	if err != nil {
		return nil, err
	}
	return a.manager.Update(c.ctx, c.caller, current.UID, evaluated, s.Change)
}

func (a *API) previewTenancy(c *call, s submission) (wire.Preview, error) {
	// A file names no tenant, and if the form does not, any will do for a new tenancy.
	tenant, name := cmp.Or(s.tenant, "any"), c.tenancy()
	if s.file != nil {
		if current, err := a.manager.Tenancy(c.ctx, c.caller, name); err == nil {
			tenant, name = cmp.Or(s.tenant, current.Tenant), current.Name
		} else if !isStatus(err, http.StatusNotFound) {
			return wire.Preview{}, err
		}
	}
	evaluated, faults, err := a.evaluate(c, s, tenant, name)
	if err != nil {
		return wire.Preview{}, err
	}
	preview, err := a.manager.Preview(c.ctx, name, evaluated)
	preview.Diagnostics = append(diag.List{}, faults...)
	preview.TenantMissing = preview.TenantMissing && (s.file == nil || s.tenant != "")
	return preview, err
}
