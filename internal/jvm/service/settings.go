package service

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"
)

// toolsWithClassPath are JDK programs that share java's launcher and some of its options,
// but whose first operand is no main class.
var toolsWithClassPath = []string{
	"jar", "javac", "javadoc", "javah", "javap", "jdb", "jdeprscan", "jdeps", "jjs", "jmod", "jnativescan",
	"jpackage", "jrunscript", "jshell", "rmic", "schemagen", "serialver", "wsgen", "xjc",
}

// agentOption recognises the agent by a word in its jar's path, which the agent's distributions and the Kubernetes
// operator's mount all have.
var agentOption = regexp.MustCompile(`(?i)^-javaagent:[^=]*(?:opentelemetry|\botel)`)

// settings is what a JVM was told at its start.
type settings struct {
	Command
	files  *files
	launch launch
	// options are all of the JVM's. A later one wins.
	options []string
	// agentFile holds the agent's configuration file, by normalized keys.
	agentFile map[string]string
}

func readSettings(c Command, files *files) *settings {
	s := &settings{Command: c, files: files}
	arguments := c.Arguments[min(1, len(c.Arguments)):]
	if l := parseLaunch(arguments, noFiles()); c.isJava(l) {
		if !c.Java8Launcher {
			arguments = slices.Concat(splitOptions(c.getenv("JDK_JAVA_OPTIONS")), arguments)
		}
		s.launch = parseLaunch(arguments, files)
	} else {
		// Another program's operands mean something else, and may be secret.
		s.launch.options = l.options
	}
	s.options = slices.Concat(splitOptions(c.getenv("JAVA_TOOL_OPTIONS")), s.launch.options, splitOptions(c.getenv("_JAVA_OPTIONS")))
	if name := s.agentSetting("otel.javaagent.configuration.file"); name != "" {
		if rest, ok := strings.CutPrefix(name, "~"); ok {
			name = cmp.Or(s.property("user.home"), c.getenv("HOME")) + rest
		}
		s.agentFile = map[string]string{}
		for key, value := range parseProperties(files.read(name, maxConfigBytes), properties.UTF8) {
			s.agentFile[normalize(key)] = value
		}
	}
	return s
}

func noFiles() *files { return &files{} }

// isJava reports whether the program is the java launcher, under that name or another.
func (c Command) isJava(l launch) bool {
	return c.Executable == "java" || c.MapsLauncher && l.saysWhere && !slices.Contains(toolsWithClassPath, c.Executable)
}

func (c Command) getenv(name string) string {
	prefix := name + "="
	for _, entry := range c.Environment {
		if value, ok := strings.CutPrefix(entry, prefix); ok {
			return value
		}
	}
	return ""
}

func (s *settings) hasAgent() bool { return slices.ContainsFunc(s.options, agentOption.MatchString) }

func (s *settings) property(name string) string {
	return s.lastProperty(func(key string) bool { return key == name })
}

func (s *settings) lastProperty(wanted func(key string) bool) string {
	for _, option := range slices.Backward(s.options) {
		definition, isProperty := strings.CutPrefix(option, "-D")
		if key, value, _ := strings.Cut(definition, "="); isProperty && wanted(key) {
			return value
		}
	}
	return ""
}

// normalize spells a key as the agent does when it compares them.
func normalize(key string) string { return strings.ToLower(strings.ReplaceAll(key, "-", ".")) }

// agentSetting returns a system property, or else its environment variable, or else its line in the agent's file.
func (s *settings) agentSetting(name string) string {
	return cmp.Or(
		strings.TrimSpace(s.lastProperty(func(key string) bool { return normalize(key) == name })),
		strings.TrimSpace(s.getenv(strings.ToUpper(strings.ReplaceAll(name, ".", "_")))),
		strings.TrimSpace(s.agentFile[name]))
}

// resourceAttributes parses a list of key=value with percent-encoded values.
func (s *settings) resourceAttributes() map[string]string {
	attributes := map[string]string{}
	for attribute := range strings.SplitSeq(s.agentSetting("otel.resource.attributes"), ",") {
		key, value, _ := strings.Cut(attribute, "=")
		value = strings.TrimSpace(value)
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
		if value != "" {
			attributes[strings.TrimSpace(key)] = value
		}
	}
	return attributes
}
