//go:build released

package compat

import (
	"encoding/json"
	"path"
	"strings"
	"testing"
)

// description is as much of OpenAPI as holds promised names.
type description struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*schema }
}

type operation struct {
	Parameters []struct {
		Name   string
		Schema *schema
	}
	RequestBody payload
	Responses   map[string]payload
}

type payload struct {
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref        string `json:"$ref"`
	Type       string
	Enum       []string
	Items      *schema
	Properties map[string]*schema
}

// addRoutes names each field by the way to it from its route, so that a schema may be renamed.
func (n names) addRoutes(t *testing.T, openAPI string) {
	var d description
	check(t, json.Unmarshal([]byte(openAPI), &d))
	for address, operations := range d.Paths {
		for method, o := range operations {
			route := strings.ToUpper(method) + " " + address
			n.add("route %s", route)
			for _, parameter := range o.Parameters {
				n.addFields(&d, route+" query."+parameter.Name, parameter.Schema)
			}
			for where, p := range map[string]payload{route + " request": o.RequestBody, route + " answer": o.Responses["200"], "error": o.Responses["default"]} {
				for _, content := range p.Content {
					n.addFields(&d, where, content.Schema)
				}
			}
		}
	}
}

func (n names) addFields(d *description, where string, s *schema) {
	if s == nil {
		return
	}
	if s.Ref != "" {
		s = d.Components.Schemas[path.Base(s.Ref)]
	}
	n.add("field %s %s", where, s.Type)
	for _, value := range s.Enum {
		n.add("value %s %q", where, value)
	}
	n.addFields(d, where+"[]", s.Items)
	for name, property := range s.Properties {
		n.addFields(d, where+"."+name, property)
	}
}
