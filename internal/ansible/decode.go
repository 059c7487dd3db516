package ansible

import (
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// call is a task whose options have been decoded.
type call struct {
	*task
	options manageOptions
	// search is set for an _info module, and the rest for the other.
	search   engine.Search
	item     *engine.Item
	deleting bool
}

// scrub masks the secrets known so far.
func (c *call) scrub(text string) string {
	if c.item == nil {
		return text
	}
	return c.item.Scrub(text)
}

// decode checks every option, and makes no request.
func (t *task) decode(readSecret func(v1.SecretSource, diag.Pos) (string, error)) (*call, diag.List) {
	c := &call{task: t}
	options := t.options()
	decoding := param.Options{Coerce: newCoercer(options).coerce, ReadSecret: readSecret}
	parameters, own, faults := t.sort(options)
	report := param.Decode(own, &c.options, decoding)
	for _, part := range [][2]string{{"metadata.name", c.options.Metadata.Name}, {"metadata.namespace", c.options.Metadata.Namespace}} {
		if err := engine.CheckName(part[1]); err != nil && report.Given(part[0]) {
			report.Errorf(part[0], "%v", err)
		}
	}
	faults = append(faults, report.Diagnostics...)
	var more diag.List
	if t.info {
		c.search, more = t.query().Decode(parameters, decoding)
	} else {
		more = c.decodeTarget(parameters, decoding)
	}
	return c, append(faults, more...)
}

// sort parts the kind's parameters from the module's own options. What it refuses, it refuses
// with state absent too, where the engine lets most faults pass.
func (t *task) sort(options *param.Type) (parameters, own *document.Node, faults diag.List) {
	parameters, own = document.NewMap(), document.NewMap()
	declared, afterSecret := t.parameters(), false
	for _, entry := range withoutRepeats(options, t.arguments).Entries {
		field := options.Field(entry.Key)
		if field != nil {
			afterSecret = field.Type.Kind == param.Secret
		}
		switch {
		case field == nil && entry.Value.IsNull() && (strings.ContainsAny(entry.Key, ":= ") || afterSecret):
			// In {...}, "password:text" and the end of "password: te,xt" read as keys with no value.
			faults.Errorf(entry.Pos, "an unknown option with no value; put a blank after a colon, and quote text that holds a comma")
		case field == nil:
			faults.Errorf(entry.Pos, "Unsupported parameters for (%s) module: %.80s%s", t.fullName(), entry.Key, diag.DidYouMean(entry.Key, options.Names()))
		case field.Type.Kind == param.Bool && entry.Value.Kind == document.Scalar && strings.TrimSpace(entry.Value.Text) == "":
			// A manifest takes this for the default. Here it is a variable that was meant to be set.
			faults.Errorf(entry.Pos, "%s: expected true or false, found an empty string", entry.Key)
		case operatorOnly(field):
			faults.Warnf(entry.Pos, "%s: only the operator acts on this", entry.Key)
		case declared.Field(entry.Key) != nil || field.Name == "state":
			parameters.Entries = append(parameters.Entries, entry)
		default:
			own.Entries = append(own.Entries, entry)
		}
	}
	return parameters, own, faults
}

func (c *call) decodeTarget(parameters *document.Node, decoding param.Options) diag.List {
	spec := c.kind.Spec()
	state, faults := c.readState(parameters.Get("state"))
	c.deleting = state == absent
	parameters = parameters.With("state", nil)
	if spec.Field("state") != nil && !c.deleting {
		parameters = parameters.With("state", document.String(state))
	}
	meta := engine.Meta(c.options.Metadata)
	if name := given(spec, parameters, "name"); name != nil && meta.Name == "" {
		meta.Name = decoding.Coerce(spec.Field("name").Type, name).Text
	}
	// A state that could not be read may have been meant as absent, so it too asks only for what deleting needs.
	forDelete := c.deleting || faults != nil
	target, more := c.kind.Decode(meta, parameters, engine.DecodeOptions{Options: decoding, ForDelete: forDelete})
	c.item = &engine.Item{Target: target, Plan: &engine.Plan{}}
	if forDelete {
		more = slices.DeleteFunc(more, func(fault diag.Diagnostic) bool {
			return fault.Severity == diag.Warning && given(spec, parameters, param.Top(fault.Path)) == nil
		})
	}
	if target.Name == "" && !more.HasErrors() {
		more.Errorf(diag.Pos{}, `missing required parameter "name"`)
	}
	return append(faults, more...)
}

func (c *call) readState(value *document.Node) (state string, faults diag.List) {
	if value.IsNull() {
		return present, nil
	}
	state, choices := strings.ToLower(strings.TrimSpace(value.Text)), c.stateOption().Choices
	if !slices.Contains(choices, state) {
		faults.Errorf(value.Pos, "state: %.80s is not one of %s%s", value.JSON(), strings.Join(choices, ", "), diag.DidYouMean(state, choices))
		return present, faults
	}
	return state, nil
}

// given returns the value of a parameter under any of its names, or nil.
func given(t *param.Type, object *document.Node, name string) *document.Node {
	for _, entry := range object.Entries {
		if field := t.Field(entry.Key); field != nil && field.Name == name && !entry.Value.IsNull() {
			return entry.Value
		}
	}
	return nil
}

func operatorOnly(field *param.Field) bool {
	return field.Role == param.Operator && field.Name != v1.DeleteResourceName
}
