package api

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// parameters returns the fields of the request that pointer points to, by their JSON names.
func parameters(pointer reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(pointer.Type().Elem()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = pointer.Elem().FieldByIndex(field.Index)
		}
	}
	return fields
}

func encodeQuery[In any](in In) string {
	query := url.Values{}
	for name, field := range parameters(reflect.ValueOf(&in)) {
		if !field.IsZero() {
			query.Set(name, fmt.Sprint(field))
		}
	}
	return query.Encode()
}

// DecodeQuery reads a request from a URL's query. It refuses what it does not know.
func DecodeQuery[In any](raw string) (in In, err error) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return in, fmt.Errorf("%w; percent-encode each value", err)
	}
	fields := parameters(reflect.ValueOf(&in))
	for name, values := range query {
		field, known := fields[name]
		if !known {
			return in, fmt.Errorf("unknown parameter %.80q: this route takes %q", name, slices.Sorted(maps.Keys(fields)))
		}
		if len(values) > 1 {
			return in, fmt.Errorf("%s is given %d times: keep one", name, len(values))
		}
		if err := setField(field, values[0]); err != nil {
			return in, fmt.Errorf("%s is %.80q: %w", name, values[0], err)
		}
	}
	return in, nil
}

func setField(field reflect.Value, text string) error {
	switch {
	case text == "":
	case field.Kind() == reflect.Bool:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return errNotBool
		}
		field.SetBool(b)
	case field.CanInt():
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return errNotNumber
		}
		field.SetInt(n)
	default:
		field.SetString(text)
	}
	return nil
}

var (
	errNotBool   = errors.New("give true or false")
	errNotNumber = errors.New("give a whole number")
)
