package cdpsim

import "maps"

// object is a JSON object. Reading a key that is missing, or of another type, gives the zero value.
type object map[string]any

func asObject(value any) object {
	if made, is := value.(object); is {
		return made
	}
	decoded, _ := value.(map[string]any)
	return decoded
}

func (o object) at(key string) object { return asObject(o[key]) }

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) number(key string) float64 {
	number, _ := o[key].(float64)
	return number
}

func (o object) flag(key string) bool { return o[key] == true }

// list is never nil, so that it is encoded as a list.
func (o object) list(key string) []any {
	list, _ := o[key].([]any)
	return append([]any{}, list...)
}

// pick returns the keys that are there.
func (o object) pick(keys ...string) object {
	picked := object{}
	for _, key := range keys {
		if value, present := o[key]; present {
			picked[key] = value
		}
	}
	return picked
}

// with returns a copy that has the entries of more too.
func (o object) with(more object) object {
	all := object{}
	maps.Copy(all, o)
	maps.Copy(all, more)
	return all
}

func (o object) need(keys ...string) *failure {
	for _, key := range keys {
		if o[key] == nil {
			return invalid("%s is required", key)
		}
	}
	return nil
}
