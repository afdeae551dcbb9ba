package model

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// SettingsMetric is always 1, and has a JVM's Settings for its attributes.
const SettingsMetric = "jvm.info"

// Settings is how a JVM was set up. It holds no text from the command line.
type Settings struct {
	// Collector is the garbage collector, such as G1, or empty if it is not known.
	Collector string
	// Flags has some -XX flags by name, as they are after the JVM's own choices. A boolean is 0 or 1. A flag that the JVM
	// lacks is absent.
	Flags map[string]int64
	// Debugger means that the JDWP agent is loaded.
	Debugger bool
}

// FlagsText returns the flags as NAME=VALUE, sorted, with spaces between them.
func (s Settings) FlagsText() string {
	var flags []string
	for _, name := range slices.Sorted(maps.Keys(s.Flags)) {
		flags = append(flags, fmt.Sprint(name, "=", s.Flags[name]))
	}
	return strings.Join(flags, " ")
}

// ParseSettings reads the attributes of SettingsMetric.
func ParseSettings(attributes map[string]string) Settings {
	s := Settings{Collector: attributes["jvm.gc.collector"], Debugger: attributes["jvm.debug_agent"] == "true", Flags: map[string]int64{}}
	for flag := range strings.FieldsSeq(attributes["jvm.flags"]) {
		name, text, _ := strings.Cut(flag, "=")
		if value, err := strconv.ParseInt(text, 10, 64); err == nil {
			s.Flags[name] = value
		}
	}
	return s
}
