package doctor

import (
	"regexp"
	"strings"

	"github.com/jvmtap/jvmtap/internal/jvm/libraries"
)

// symbols says where a stripped libjvm's symbols came from, or how to get them.
func symbols(libjvm *libraries.Library) Check {
	const name = "symbols"
	source := libjvm.Symbols
	link, _ := libjvm.ELF.DebugLink()
	remedy := remedyFor(libjvm.Path, link.Name, libjvm.ELF.BuildID())
	for _, refused := range source.Refused {
		remedy += "; refused " + refused.Error()
	}
	switch {
	case source.DebugFile != "":
		return Check{name, OK, "from " + source.DebugFile}
	case source.Mini:
		return Check{name, Limited, "libjvm.so has only MiniDebugInfo, which names no variables; " + remedy}
	case libjvm.ELF.Stripped():
		return Check{name, Failed, "libjvm.so is stripped; " + remedy}
	default:
		return Check{name, OK, "from libjvm.so"}
	}
}

var (
	debianHome = regexp.MustCompile(`/java-(\d+)-openjdk-amd64/`)
	rpmHome    = regexp.MustCompile(`^/usr/lib/jvm/(java-(?:[\d.]+|latest)-openjdk)[-/]`)
)

// remedyFor says which debug package to install. It infers the distribution from the JDK's path and its debug files'
// names.
func remedyFor(path, debugLink, buildID string) string {
	const where = " where the JVM runs, in the JDK's own version, or unpack it and name its usr/lib/debug in --debug-dir or debug_dirs"
	if home := debianHome.FindStringSubmatch(path); home != nil {
		return "install the package openjdk-" + home[1] + "-dbg" + where
	}
	if home := rpmHome.FindStringSubmatch(path); home != nil && strings.HasSuffix(debugLink, ".x86_64.debug") {
		return "install the package " + home[1] + "-headless-debuginfo" + where
	}
	switch {
	case buildID != "":
		return "get the debug file with build id " + buildID + " from the JDK's vendor, and name its folder in --debug-dir or debug_dirs"
	case debugLink != "":
		return "get " + debugLink + " from the JDK's vendor, and name its folder in --debug-dir or debug_dirs"
	default:
		return "it names no debug file, so use a JDK build that keeps its symbols"
	}
}
