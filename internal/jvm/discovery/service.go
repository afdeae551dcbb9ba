package discovery

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// toolsWithClassPath are JDK programs that share java's launcher and some of its options,
// but whose first operand is no main class.
var toolsWithClassPath = []string{
	"jar", "javac", "javadoc", "javah", "javap", "jdb", "jdeprscan", "jdeps", "jjs", "jmod", "jnativescan",
	"jpackage", "jrunscript", "jshell", "rmic", "schemagen", "serialver", "wsgen", "xjc",
}

// command is how a JVM was started.
type command struct {
	// executable is a base name.
	executable string
	// arguments start with the program's name.
	arguments   []string
	environment []string
	// mapsLauncher is whether the process has the JDK's launcher library.
	mapsLauncher bool
}

// identity returns the main class, jar or module, and the service name.
func (c command) identity() (main, service string) {
	arguments := c.arguments[min(1, len(c.arguments)):]
	l := parseLaunch(arguments)
	if c.isJava(l) {
		l = parseLaunch(slices.Concat(splitOptions(c.getenv("JDK_JAVA_OPTIONS")), arguments))
	} else {
		// Another program's operands mean something else, and may be secret.
		l.main, l.name = "", ""
	}
	options := slices.Concat(splitOptions(c.getenv("JAVA_TOOL_OPTIONS")), l.options, splitOptions(c.getenv("_JAVA_OPTIONS")))
	service = cmp.Or(
		c.setting(options, "otel.service.name", "OTEL_SERVICE_NAME"),
		serviceAttribute(c.setting(options, "otel.resource.attributes", "OTEL_RESOURCE_ATTRIBUTES")),
		l.name,
		"unknown_service:"+c.executable)
	return clean(l.main, maxPathBytes), clean(service, maxNameBytes)
}

// isJava reports whether the program is the java launcher, under that name or another.
func (c command) isJava(l launch) bool {
	return c.executable == "java" || c.mapsLauncher && l.saysWhere && !slices.Contains(toolsWithClassPath, c.executable)
}

func (c command) getenv(name string) string {
	prefix := name + "="
	for _, entry := range c.environment {
		if value, ok := strings.CutPrefix(entry, prefix); ok {
			return value
		}
	}
	return ""
}

// setting returns the last value of a system property, or else the environment variable that it overrides.
func (c command) setting(options []string, property, variable string) string {
	var value string
	prefix := "-D" + property + "="
	for _, option := range options {
		if rest, ok := strings.CutPrefix(option, prefix); ok {
			value = rest
		}
	}
	return cmp.Or(strings.TrimSpace(value), strings.TrimSpace(c.getenv(variable)))
}

// serviceAttribute returns service.name from a list of key=value with percent-encoded values.
func serviceAttribute(attributes string) (name string) {
	for attribute := range strings.SplitSeq(attributes, ",") {
		if key, value, _ := strings.Cut(attribute, "="); strings.TrimSpace(key) == "service.name" {
			name = strings.TrimSpace(value)
		}
	}
	if decoded, err := url.PathUnescape(name); err == nil {
		return decoded
	}
	return name
}
