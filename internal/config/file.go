package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const maxFileBytes = 4 << 20

// readFile reports every bad key and value, each with its line.
func (c *Config) readFile(path string) error {
	data, err := readText(path)
	if err != nil {
		return fmt.Errorf("config file: %w", err)
	}
	if len(bytes.TrimSpace(data)) == 0 { // as a failed copy leaves it, and then even the data directory would be another
		return fmt.Errorf("%s is empty: put settings or a comment in it, or leave out --config", path)
	}
	f := file{config: c, path: path}
	if err := f.start(data, `text, sizes and times go in quotes, as in max-body-size = "16MiB"`); err != nil {
		return err
	}
	var table []string
	for f.parser.NextExpression() {
		node := f.parser.Expression()
		if node.Kind == unstable.KeyValue {
			f.readPair(table, node)
			continue
		}
		table = keyOf(node)
		if node.Kind == unstable.ArrayTable || table[0] != destinationTable {
			f.report(node, fmt.Errorf("unknown table %q: %s", strings.Join(table, "."), tableAdvice))
			break
		}
	}
	return errors.Join(append(f.problems, f.parser.Error())...)
}

const tableAdvice = `settings go at the top of the file, or under a pattern in quotes such as [destination."orders.#"]`

func readText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	switch {
	case len(data) > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than %s", path, sizeUnits.format(maxFileBytes))
	case bytes.IndexByte(data, 0) >= 0:
		return nil, fmt.Errorf("%s holds NUL bytes, as UTF-16 does: save it as UTF-8", path)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), err
}

type file struct {
	config   *Config
	path     string
	parser   unstable.Parser
	problems []error
}

// start has the decoder check all of TOML's rules, and readies the parser, which knows the lines.
func (f *file) start(data []byte, advice string) error {
	f.parser.Reset(data)
	err := toml.Unmarshal(data, new(map[string]any))
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		if cause := diagnose(data, line); cause != "" {
			return fmt.Errorf("%s:%d: %s", f.path, line, cause)
		}
		return fmt.Errorf("%s:%d: %w (%s)", f.path, line, err, advice)
	} else if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	return nil
}

func (f *file) report(node *unstable.Node, err error) {
	if key := node.Key(); err != nil && key.Next() {
		line := f.parser.Shape(key.Node().Raw).Start.Line
		f.problems = append(f.problems, fmt.Errorf("%s:%d: %w", f.path, line, err))
	}
}

func keyOf(node *unstable.Node) (key []string) {
	for parts := node.Key(); parts.Next(); {
		key = append(key, string(parts.Node().Data))
	}
	return key
}

func (f *file) readPair(table []string, pair *unstable.Node) {
	key := slices.Concat(table, keyOf(pair))
	if pair.Value().Kind != unstable.InlineTable || key[0] != destinationTable {
		f.report(pair, f.config.setKey(key, valueOf(pair.Value())))
		return
	}
	for pairs := pair.Value().Children(); pairs.Next(); {
		f.readPair(key, pairs.Node())
	}
}

func (c *Config) setKey(key []string, value fileValue) error {
	switch {
	case len(key) == 3 && key[0] == destinationTable:
		return c.addRule(key[1], key[2], value)
	case len(key) > 1:
		return fmt.Errorf("unknown key %q: %s", strings.Join(key, "."), tableAdvice)
	case key[0] == fileSetting:
		return errors.New("one config file cannot name another")
	}
	return c.setByName(key[0], value, fromFile)
}

func (c *Config) setByName(name string, value fileValue, source string) error {
	s, err := find(c.Settings(), name)
	if err != nil {
		return err
	}
	c.sources[s.Name] = source
	return value.assign(s)
}

// fileValue is a value of the file, written as a flag would be.
type fileValue struct {
	text           string
	isList, nested bool
}

func valueOf(node *unstable.Node) fileValue {
	if node.Kind != unstable.Array {
		return fileValue{text: string(node.Data), nested: node.Kind == unstable.InlineTable}
	}
	v := fileValue{isList: true}
	for items := node.Children(); items.Next(); {
		item := valueOf(items.Node())
		v.text += item.text + ","
		v.nested = v.nested || item.nested || item.isList
	}
	return v
}

func (v fileValue) assign(s Setting) error {
	if v.nested || v.isList && !s.IsList {
		return fmt.Errorf("%s: it takes %s, not a table or such a list", s.Name, s.Form)
	}
	if err := cmp.Or(checkText(v.text), s.set(v.text)); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return nil
}
