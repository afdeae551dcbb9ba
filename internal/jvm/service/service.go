// Package service says which service a JVM belongs to, as the OpenTelemetry Java agent would if the JVM ran it.
// It takes the JVM's command line, environment and files as hostile input.
package service

import (
	"cmp"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/jvmtap/jvmtap/internal/model"
)

// The limits of text from a JVM.
const (
	MaxNameBytes = 255
	MaxPathBytes = 1024
)

const (
	maxAttributes = 64
	nameKey       = "service.name"
	versionKey    = "service.version"
)

// attributeKey is what back ends can make a label of.
var attributeKey = regexp.MustCompile(`^[A-Za-z][\w./-]{0,127}$`)

// Command is how a JVM was started.
type Command struct {
	// Executable is a base name.
	Executable string
	// Arguments start with the program's name.
	Arguments   []string
	Environment []string
	// MapsLauncher is whether the process has the JDK's launcher library.
	MapsLauncher bool
	// Java8Launcher is whether that is JDK 8's, which ignores JDK_JAVA_OPTIONS. It need only be set with that variable.
	Java8Launcher bool
}

// Identity is what a JVM says of itself. It keeps none of the Command alive.
type Identity struct {
	// Main is the class, jar, module or source file given to the launcher, or empty if unknown.
	Main          string
	Name, Version string
	// Guessed is set if the name was derived, rather than configured.
	Guessed bool
	// Attributes are the other resource attributes that it declares, in order of key.
	Attributes []model.Attribute
	// AgentMetrics are the runtime metrics that its agent exports.
	AgentMetrics model.AgentMetrics
}

// AsAgent identifies a JVM as the OpenTelemetry Java agent would. The files, which may be nil, take paths as the JVM
// would. An error names the first file that could not be read. The Identity is then made without that file.
func AsAgent(c Command, from fs.FS) (Identity, error) {
	a := newApplication(readSettings(c, &files{fs: from}))
	attributes := a.resourceAttributes()
	name, guessed := a.declaredName(attributes), false
	if name == "" {
		name = a.springName()
	}
	if name == "" {
		// If the JVM's own traces carry the jar's name, use the same.
		name, guessed = a.jarName(), !a.hasAgent()
	}
	if name == "" {
		name, guessed = cmp.Or(a.unpackedName(), a.programName()), true
	}
	id := Identity{Main: Clean(a.launch.main, MaxPathBytes), Name: Clean(name, MaxNameBytes), Guessed: guessed, AgentMetrics: a.agentMetrics()}

	if attributes[versionKey] == "" {
		attributes[versionKey] = a.version()
	}
	for key := range strings.SplitSeq(a.agentSetting("otel.resource.disabled.keys"), ",") {
		delete(attributes, strings.TrimSpace(key))
	}
	id.Version = Clean(attributes[versionKey], MaxNameBytes)
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		if key != nameKey && key != versionKey && len(id.Attributes) < maxAttributes && attributeKey.MatchString(key) {
			id.Attributes = append(id.Attributes, model.Text(strings.Clone(key), Clean(attributes[key], MaxNameBytes)))
		}
	}
	return id, a.files.err
}

func (s *settings) declaredName(attributes map[string]string) string {
	return cmp.Or(s.agentSetting("otel.service.name"), attributes[nameKey])
}

func (s *settings) programName() string {
	return cmp.Or(s.launch.name, "unknown_service:"+s.Executable)
}

// Clean returns valid UTF-8 of at most limit bytes without control characters.
// It is a copy, so that it does not keep the whole command line or environment alive.
func Clean(text string, limit int) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			r = unicode.ReplacementChar
		}
		if out.Len()+len(string(r)) > limit {
			break
		}
		out.WriteRune(r)
	}
	return out.String()
}
