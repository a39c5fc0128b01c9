package admin

import (
	"maps"
	"slices"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/queue"
)

func describeSettings(values []config.Sourced) []api.Setting {
	settings := []api.Setting{}
	for _, v := range values {
		settings = append(settings, api.Setting(v))
	}
	return settings
}

func (c *call) settings(in api.GetSettings) (api.Settings, error) {
	stored, err := c.engine.Notes()
	if err != nil {
		return api.Settings{}, err
	}
	if in.Destination == "" {
		if err := c.needAll(); err != nil {
			return api.Settings{}, err
		}
		return api.Settings{Settings: describeSettings(c.Config.Sources()), Patterns: describeSettings(c.Config.Patterns(stored))}, nil
	}
	address, err := c.address(in.Destination)
	if err == nil && address.Kind == queue.Durable {
		var d queue.Summary
		d, err = c.engine.Inspect(address)
		address = queue.Address{Kind: queue.Topic, Name: d.Topic}
	}
	return api.Settings{Settings: describeSettings(c.Config.SourcesFor(address, stored)), Patterns: []api.Setting{}}, err
}

func (c *call) changeSettings(in api.ChangeSettings) (out api.Stored, err error) {
	change, err := config.NewChange(in.Pattern, in.Set, in.Unset)
	if err != nil {
		return out, invalid("%v", err)
	}
	if err := c.mayChange(change, in.Pattern); err != nil {
		return out, err
	}
	stored, err := c.engine.Notes()
	if err != nil {
		return out, err
	}
	after, err := change.After(stored)
	if err != nil {
		return out, failure(api.CodeNotFound, "%v", err)
	}
	if !in.DryRun {
		err = c.engine.SetNotes(change.Notes)
		line := c.audit("change-settings", false, err).Str("pattern", in.Pattern).Strs("unset", in.Unset)
		for _, name := range slices.Sorted(maps.Keys(in.Set)) {
			line.Str(name, in.Set[name])
		}
		line.Msg(AuditMessage)
	}
	return api.Stored{Settings: describeSettings(after), DryRun: in.DryRun}, err
}

func (c *call) mayChange(change config.Change, pattern string) error {
	for _, scope := range change.Scopes {
		if !c.user.MayAllOf(auth.Admin, scope) {
			return c.forbidden(pattern)
		}
	}
	for _, target := range change.Targets {
		if !c.administers(target, "") {
			return c.forbidden(target.String())
		}
	}
	return nil
}
