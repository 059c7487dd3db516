package tffile

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
)

// The types of resource.
const (
	vmType    = "cw_vm_node"
	metalType = "cw_bare_metal_node"
)

// resource is a resource block.
type resource struct {
	kind, address string
	block         *hcl.Block
	// wants has the type of each argument.
	wants     map[string]cty.Type
	arguments []*hcl.Attribute
	// repeat is its count or for_each, if it has one.
	repeat *hcl.Attribute
	// runs are its instances, with like neighbours together. It is nil if they could not be counted.
	runs []run
}

// run is some instances that have the same arguments. An argument with a fault is absent.
type run struct {
	arguments map[string]cty.Value
	count     int
}

func (r *reader) declareResource(block *hcl.Block) *resource {
	one := &resource{kind: block.Labels[0], address: block.Labels[0] + "." + block.Labels[1], block: block}
	switch one.kind {
	case vmType:
		one.wants = map[string]cty.Type{"role": cty.String, "vcpus": cty.Number, "ram_gb": cty.Number, "storage_gb": cty.Number}
	case metalType:
		one.wants = map[string]cty.Type{"role": cty.String, "shape": cty.String}
	default:
		r.errorf(block.LabelRanges[0], "unknown resource type %.80q; the types are %s and %s%s",
			one.kind, vmType, metalType, diag.DidYouMean(one.kind, []string{vmType, metalType}))
		return nil
	}
	names := []string{"count", "for_each", "depends_on", "provider"}
	for _, name := range slices.Sorted(maps.Keys(one.wants)) {
		names = append(names, name+"!")
	}
	content := r.content(block.Body, names, blockType("lifecycle"))
	for _, attribute := range inOrder(content.Attributes) {
		switch _, isArgument := one.wants[attribute.Name]; {
		case isArgument:
			one.arguments = append(one.arguments, attribute)
		case attribute.Name != "count" && attribute.Name != "for_each":
		case one.repeat != nil:
			r.errorf(attribute.NameRange, "a resource takes count or for_each, not both")
		default:
			one.repeat = attribute
		}
	}
	for _, lifecycle := range content.Blocks {
		r.readLifecycle(lifecycle)
	}
	if !r.declare(one.address, block.DefRange, func() (cty.Value, bool) { return r.expand(one) }) {
		return nil
	}
	return one
}

// readLifecycle refuses what it cannot honour: ignoring ignore_changes could wipe nodes.
func (r *reader) readLifecycle(block *hcl.Block) {
	attribute := r.content(block.Body, []string{"prevent_destroy"}).Attributes["prevent_destroy"]
	if attribute != nil && r.Spec.TextOf("protected") != "true" {
		r.Spec = r.Spec.With("protected", entry("protected", cty.BoolVal(r.flag(attribute, false)), attribute.Range).Value)
	}
}

// expand evaluates each instance of a resource, and returns what a reference to the resource means.
func (r *reader) expand(one *resource) (cty.Value, bool) {
	repeater, count, each, counted := r.repetition(one)
	compiled, varies := make([]*expression, len(one.arguments)), false
	for i, attribute := range one.arguments {
		compiled[i] = r.compile(attribute.Expr, repeater)
		varies = varies || (compiled[i] != nil && compiled[i].varies)
	}
	if !counted {
		if varies {
			return cty.NilVal, false
		}
		// Its arguments can still be checked.
		one.repeat, count = nil, 1
	}
	one.runs = []run{}
	instances := make([]cty.Value, count)
	for i := range instances {
		if i == 0 || varies {
			arguments := r.instance(one, compiled, repeater, i, each)
			if last := len(one.runs) - 1; last < 0 || !maps.EqualFunc(arguments, one.runs[last].arguments, cty.Value.RawEquals) {
				one.runs = append(one.runs, run{arguments: arguments})
			}
			instances[i] = cty.ObjectVal(arguments)
		} else {
			instances[i] = instances[0]
		}
		r.meter.spend(1)
		last := &one.runs[len(one.runs)-1]
		if last.count++; len(last.arguments) < len(one.wants) || !counted {
			// The rest would repeat the fault.
			r.reported[listKey(one.kind)] = r.reported[listKey(one.kind)] || count > 1 || !counted
			return cty.NilVal, false
		}
	}
	return collect(repeater, instances, each), true
}

func (r *reader) instance(one *resource, compiled []*expression, repeater string, index int, each []cty.Value) map[string]cty.Value {
	const instancePrice = 4
	r.meter.spend(instancePrice)
	scope := map[string]cty.Value{}
	switch {
	case repeater == "count":
		scope[repeater] = cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(int64(index))})
	case index < len(each):
		scope[repeater] = each[index]
	}
	arguments := map[string]cty.Value{}
	for i, attribute := range one.arguments {
		if value, ok := r.argument(attribute, compiled[i], scope, one.wants[attribute.Name]); ok {
			arguments[attribute.Name] = value
		}
	}
	return arguments
}

func collect(repeater string, instances, each []cty.Value) cty.Value {
	switch repeater {
	case "count":
		return cty.TupleVal(instances)
	case "each":
		keyed := map[string]cty.Value{}
		for i, instance := range instances {
			keyed[each[i].GetAttr("key").AsString()] = instance
		}
		return cty.ObjectVal(keyed)
	}
	return instances[0]
}

// repetition returns how many instances a resource has, and for a for_each the value of each in them.
func (r *reader) repetition(one *resource) (repeater string, count int, each []cty.Value, ok bool) {
	switch {
	case one.repeat == nil:
		return "", 1, nil, true
	case one.repeat.Name == "for_each":
		each, ok = r.forEach(one.repeat)
		return "each", len(each), each, ok
	}
	value, ok := r.primitive("count", r.compile(one.repeat.Expr, ""), nil, cty.Number)
	if !ok {
		return "count", 0, nil, false
	}
	least := int64(0)
	if one.kind == metalType {
		least = 1
	}
	whole, accuracy := value.AsBigFloat().Int64()
	if accuracy != big.Exact || !value.AsBigFloat().IsInt() || whole < least || whole > MaxCount {
		r.errorf(one.repeat.Range, "%s.count: must be a whole number, at least %d and at most the limit of %d, not %.12g",
			one.address, least, MaxCount, value.AsBigFloat())
		return "count", 0, nil, false
	}
	return "count", int(whole), nil, true
}

func (r *reader) forEach(attribute *hcl.Attribute) (each []cty.Value, ok bool) {
	value, ok := r.value(r.compile(attribute.Expr, ""), nil)
	if !ok {
		return nil, false
	}
	const rule = "for_each: must be a map, or a set of strings"
	if t := value.Type(); value.IsNull() || (!t.IsMapType() && !t.IsObjectType() && !t.IsSetType()) {
		r.errorf(attribute.Range, "%s; toset() makes a set of a list", rule)
		return nil, false
	}
	for key, element := range value.Elements() {
		if key.Type() != cty.String || key.IsNull() {
			r.errorf(attribute.Range, "%s, none of them null", rule)
			return nil, false
		}
		each = append(each, cty.ObjectVal(map[string]cty.Value{"key": key, "value": element}))
	}
	return each, true
}

// listKey is the key of the spec that lists the resources of a type.
func listKey(kind string) string {
	if kind == vmType {
		return "vms"
	}
	return "nodes"
}

// listResources adds the spec's two lists.
func (r *reader) listResources(resources []*resource) {
	for _, kind := range []string{metalType, vmType} {
		key, list := listKey(kind), &document.Node{Kind: document.List, Pos: diag.Start(r.file)}
		for _, one := range resources {
			if one.kind == kind {
				r.reported[key] = r.reported[key] || one.runs == nil
				r.listRuns(one, key, list)
			}
		}
		if len(list.Items) > 0 {
			list.Pos = list.Items[0].Pos
		} else if kind == metalType && !r.reported[key] {
			r.faults.Errorf(list.Pos, "there is no %s; a tenancy needs at least one compute node", metalType)
			r.reported[key] = true
		}
		r.Spec = r.Spec.With(key, list)
	}
}

func (r *reader) listRuns(one *resource, key string, list *document.Node) {
	for _, run := range one.runs {
		item := &document.Node{Kind: document.Map, Pos: position(one.block.DefRange)}
		for _, attribute := range one.arguments {
			if value, given := run.arguments[attribute.Name]; given {
				item.Entries = append(item.Entries, entry(attribute.Name, value, attribute.Range))
			}
		}
		// Two like VMs are enough to show that a role is repeated.
		copies := min(run.count, 2)
		if one.kind == metalType {
			item.Entries, copies = append(item.Entries, entry("count", cty.NumberIntVal(int64(run.count)), one.block.DefRange)), 1
		}
		for range copies {
			const entryPrice = 50
			r.meter.spend(entryPrice)
			path := fmt.Sprintf("%s[%d]", key, len(list.Items))
			list.Items, r.addresses[path] = append(list.Items, item), one.address
			for name := range one.wants {
				if _, given := run.arguments[name]; !given {
					r.reported[path+"."+name] = true
				}
			}
		}
	}
}
