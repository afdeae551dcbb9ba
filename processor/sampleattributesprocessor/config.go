package sampleattributesprocessor

import (
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/confmap"

	"github.com/jvmtap/jvmtap/internal/setting/section"
)

// maxKeys keeps a batch from outgrowing the message that carries it.
const maxKeys = 16

// Config is the processor's section.
type Config struct {
	// Keys names the resource attributes to repeat. Each replaces a sample's own of that key.
	Keys []string `mapstructure:"keys"`
}

// Unmarshal lets a key without a value keep its default.
func (c *Config) Unmarshal(conf *confmap.Conf) error { return section.Unmarshal(conf, c) }

// Validate reports every wrong value, with its remedy.
func (c *Config) Validate() error {
	var errs []error
	if len(c.Keys) == 0 || len(c.Keys) > maxKeys {
		errs = append(errs, fmt.Errorf("keys has %d entries: give 1 to %d resource attributes, such as [service.name, host.name]", len(c.Keys), maxKeys))
	}
	for i, key := range c.Keys {
		if key == "" || slices.Contains(c.Keys[:i], key) {
			errs = append(errs, fmt.Errorf("keys[%d] is empty or repeated: remove it", i))
		}
	}
	return errors.Join(errs...)
}
