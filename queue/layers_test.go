package queue

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers is the order in the essay of core, from the top.
var layers = []string{
	"Engine", "core", "connections", "intake", "subscriptions", "settler", "dispatcher", "outboxes", "store", "pacer", "catalog", "parts",
}

func TestLayersAreSmallAndPointOnlyDownwards(t *testing.T) {
	names, _ := filepath.Glob("*.go")
	methods, fields := map[string]int{}, map[string][]string{}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv != nil {
					methods[typesIn(node.Recv)[0]]++
				}
			case *ast.TypeSpec:
				if structure, ok := node.Type.(*ast.StructType); ok {
					fields[node.Name.Name] = typesIn(structure.Fields)
				}
			}
		}
	}
	for name, count := range methods {
		if count > 60 {
			t.Errorf("%s has %d methods: split it", name, count)
		}
	}
	for depth, layer := range layers {
		if methods[layer] == 0 {
			t.Errorf("there is no layer %s", layer)
		}
		for _, above := range layers[:depth] {
			if slices.Contains(fields[layer], above) {
				t.Errorf("%s points up to %s: hand it a function instead", layer, above)
			}
		}
	}
	for _, state := range []string{"queue", "consumer", "connection", "view", "group"} {
		if slices.ContainsFunc(fields[state], func(name string) bool { return slices.Contains(layers, name) }) {
			t.Errorf("%s points to a layer", state)
		}
	}
}

// typesIn returns the names in the types of some fields.
func typesIn(list *ast.FieldList) (names []string) {
	for _, field := range list.List {
		for node := range ast.Preorder(field.Type) {
			if name, ok := node.(*ast.Ident); ok {
				names = append(names, name.Name)
			}
		}
	}
	return names
}
