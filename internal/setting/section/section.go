// Package section reads a component's section of the Collector's config.
package section

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"

	"github.com/jvmtap/jvmtap/internal/setting"
)

// Unmarshal is the body of a config's Unmarshal method. A key without a value keeps its default, where confmap
// would make it zero, and each time.Duration is read by setting.Duration.
func Unmarshal[Config any](conf *confmap.Conf, config *Config) error {
	if err := tidy(conf, "", reflect.TypeFor[Config]()); err != nil {
		return err
	}
	return conf.Unmarshal(config)
}

// tidy removes empty keys and converts durations. It touches only the keys that the struct has, so that an unknown key
// is refused even when it is empty.
func tidy(conf *confmap.Conf, prefix string, section reflect.Type) error {
	var errs []error
	for field := range section.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("mapstructure"), ",")
		switch {
		case option == "squash":
			errs = append(errs, tidy(conf, prefix, field.Type))
		case name != "" && conf.IsSet(prefix+name):
			errs = append(errs, tidyKey(conf, prefix+name, field.Type))
		}
	}
	return errors.Join(errs...)
}

func tidyKey(conf *confmap.Conf, key string, typ reflect.Type) error {
	switch value := conf.Get(key).(type) {
	case nil:
		conf.Delete(key)
	case string:
		if typ == reflect.TypeFor[time.Duration]() {
			duration, err := setting.Duration(value)
			if err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
			return replace(conf, key, duration.String())
		}
	case map[string]any:
		if typ.Kind() != reflect.Struct {
			return nil
		}
		// What ${file:...} brought in is one value, whose keys cannot be reached.
		if slices.Contains(conf.AllKeys(), key) {
			if err := replace(conf, key, value); err != nil {
				return err
			}
		}
		return tidy(conf, key+confmap.KeyDelimiter, typ)
	}
	return nil
}

func replace[Value any](conf *confmap.Conf, key string, value Value) error {
	conf.Delete(key)
	return conf.Merge(confmap.NewFromStringMap(map[string]any{key: value}))
}
