package events

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// subject is a JVM, and what its libjvm has.
type subject struct {
	*jvmtest.JVM
	name          string
	symbols, usdt bool
}

// strippedJDK is the system's JDK with no symbol table in its libjvm.
func strippedJDK(t *testing.T) jvmtest.JDK {
	t.Helper()
	system := jvmtest.System(t)
	jdk := jvmtest.JDK{Version: system.Version, Home: filepath.Join(t.TempDir(), "jdk")}
	run := func(command ...string) {
		output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	// The launcher finds its home from where it and libjli really are.
	run("cp", "-rs", system.Home, jdk.Home)
	run("cp", "--remove-destination", system.Tool("java"), jdk.Tool("java"))
	run("cp", "--remove-destination", filepath.Join(system.Home, "lib/libjli.so"), filepath.Join(jdk.Home, "lib"))
	require.NoError(t, os.Remove(jdk.LibJVM(t)))
	run("strip", "-o", filepath.Join(jdk.Home, "lib/server/libjvm.so"), system.LibJVM(t))
	return jdk
}

// startStripped compiles with the system's JDK, whose results are kept between runs.
func startStripped(t *testing.T, jdk jvmtest.JDK, program jvmtest.Program) *jvmtest.JVM {
	t.Helper()
	var classes string
	if program.Source == "" {
		classes = jvmtest.Classes(t, jvmtest.System(t), program.Main)
	} else {
		classes = jvmtest.Compile(t, jvmtest.System(t), program.Main, program.Source)
	}
	jvm := jvmtest.Run(t, jdk, nil, slices.Concat([]string{jdk.Tool("java")}, program.Flags, []string{"-cp", classes, program.Main}, program.Args)...)
	jvm.Await("ready")
	return jvm
}
