package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// readJSON takes no notice of the content type, because curl --data calls everything a form.
// An empty body is an empty object.
func (c *call) readJSON(into any) error {
	data, err := io.ReadAll(c.Body)
	if err != nil {
		return unreadable(err)
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	// This refuses what encoding/json lets pass, such as a key given twice.
	root, faults := document.ParseJSON("body", data)
	if root == nil {
		return wire.Refuse(http.StatusBadRequest, "the body is not JSON: %v", faults)
	}
	decoder := json.NewDecoder(strings.NewReader(root.JSON()))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if mistyped, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return wire.Refuse(http.StatusUnprocessableEntity, "%s cannot be this JSON %.40s", cmp.Or(mistyped.Field, "the body"), mistyped.Value)
	}
	if err != nil {
		return wire.Refuse(http.StatusUnprocessableEntity, "%.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func unreadable(err error) error {
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return wire.Refuse(http.StatusRequestEntityTooLarge, "the request is larger than the limit of %d MiB", MaxBodyBytes>>20)
	}
	return wire.Refuse(http.StatusBadRequest, "cannot read the request: %.200v", err)
}

func (c *call) query(name string) string { return c.URL.Query().Get(name) }

func (c *call) details() (bool, error) {
	details, ok := document.ParseBool(cmp.Or(c.query("show_details"), "false"))
	if !ok {
		return false, wire.Refuse(http.StatusUnprocessableEntity, "show_details must be true or false")
	}
	return details, nil
}

func (c *call) page() (store.Page, error) {
	before, beforeErr := c.number("before", math.MaxInt64, math.MaxInt64)
	limit, limitErr := c.number("limit", defaultPage, MaxPage)
	return store.Page{Before: before, Limit: int(limit)}, cmp.Or(beforeErr, limitErr)
}

func (c *call) number(name string, otherwise, most int64) (int64, error) {
	if c.query(name) == "" {
		return otherwise, nil
	}
	number, err := strconv.ParseInt(c.query(name), 10, 64)
	if err != nil || number < 1 || number > most {
		return 0, wire.Refuse(http.StatusUnprocessableEntity, "%s must be a whole number from 1 to %d", name, most)
	}
	return number, nil
}
