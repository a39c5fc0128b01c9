package main

import (
	"fmt"
	"reflect"

	"github.com/alecthomas/kong"

	"github.com/stompd/stompd/internal/config"
)

// declareSettings gives a flag for each setting to the commands that read them.
func (c *commands) declareSettings(app *kong.Kong) error {
	given := map[string]string{}
	c.Serve.flags = given
	c.Config.Check.flags = given
	for _, command := range app.Model.Leaves(false) {
		if path := command.Path(); path == "serve" || path == "config check" {
			for _, setting := range config.Default().Settings() {
				command.Flags = append(command.Flags, settingFlag{setting, given}.declare())
			}
		}
	}
	return nil
}

// settingFlag only gathers text, which the config package then reads as it reads the other sources.
type settingFlag struct {
	setting config.Setting
	given   map[string]string
}

func (f settingFlag) declare() *kong.Flag {
	s := f.setting
	if shown := s.String(); shown != "" && shown != "0" && shown != "false" {
		s.Help += fmt.Sprintf(" (default: %s)", shown)
	}
	value := &kong.Value{Name: s.Name, Help: s.Help, Mapper: f, Tag: &kong.Tag{}, Target: reflect.ValueOf(new(string)).Elem()}
	value.Flag = &kong.Flag{Value: value, PlaceHolder: s.Form, Group: &kong.Group{Key: s.Group, Title: s.Group + ":"}}
	return value.Flag
}

func (f settingFlag) IsBool() bool { return f.setting.IsBool }

func (f settingFlag) Decode(ctx *kong.DecodeContext, _ reflect.Value) error {
	text := "true"
	if !f.IsBool() || ctx.Scan.Peek().Type == kong.FlagValueToken {
		token, err := ctx.Scan.PopValue(f.setting.Form)
		if err != nil {
			return err
		}
		text = token.String()
	}
	if earlier, repeated := f.given[f.setting.Name]; repeated && f.setting.IsList {
		text = earlier + "," + text
	}
	f.given[f.setting.Name] = text
	return nil
}
