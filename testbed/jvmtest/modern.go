package jvmtest

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

var foreignCalls = regexp.MustCompile(`import java.lang.foreign.*|case "upcall".*|(?s)// upcall:.*?\n    }\n\n    //`)

// Modern is testbed/java/Modern.java without its foreign calls, which JDK 21 cannot compile.
func Modern(t testing.TB, args []string, flags ...string) Program {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(Root(t), "testbed/java/Modern.java"))
	require.NoError(t, err)
	return Program{Main: "Modern", Source: foreignCalls.ReplaceAllString(string(source), "//"), Args: args, Flags: flags}
}
