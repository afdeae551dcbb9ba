package compat

import (
	"bytes"
	"context"
	"flag"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var recording = flag.Bool("record", false, "write the test data; only for a checkout of a release")

// scratch holds the command, which the first test to need it builds.
var scratch, builtCommand string

func TestMain(m *testing.M) {
	jvmtest.Isolate(jvmtest.PrivateNetwork)
	var err error
	if scratch, err = os.MkdirTemp("", "jvmtap-compat"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func jvmtap(t *testing.T) string {
	t.Helper()
	if builtCommand == "" {
		builtCommand = jvmtest.BuildCommand(t, scratch, "v0.0.0-test")
	}
	return builtCommand
}

// output runs a program that must succeed.
func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), jvmtest.Patience)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	require.NoError(t, err, "%v: %s", command.Args, &stderr)
	return string(stdout)
}

func testdata(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

// released returns the lines of a file of test data.
func released(t *testing.T, file string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(t, err)
	require.NotEmpty(t, text)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func record(t *testing.T, file string, lines []string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join("testdata", file), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
}

// names is a set of things that were seen, each spelt as one line.
type names map[string]bool

func (n names) add(words ...string) { n[strings.Join(words, " ")] = true }

// awaitReleased calls collect until it has seen every line of a file. It may see more.
func awaitReleased(t *testing.T, file string, collect func(seen names)) {
	t.Helper()
	seen := names{}
	if *recording {
		for end := time.Now().Add(20 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			collect(seen)
		}
		record(t, file, slices.Sorted(maps.Keys(seen)))
	}
	missing := released(t, file)
	for end := time.Now().Add(jvmtest.Patience); len(missing) > 0 && time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		collect(seen)
		missing = slices.DeleteFunc(missing, func(name string) bool { return seen[name] })
	}
	assert.Empty(t, missing, "the release had these, in testdata/%s", file)
}

// again starts a JVM that provokes every event over and over.
func again(t *testing.T, jdk jvmtest.JDK) *jvmtest.JVM {
	t.Helper()
	jvmtest.RequireRoot(t)
	return jvmtest.Start(t, jdk, jvmtest.Program{
		Main: "Again", Args: []string{jvmtest.Classes(t, jdk, "Happen")},
		Flags: []string{
			"-Xmx64m", "-XX:+UseG1GC", "-XX:+ExplicitGCInvokesConcurrent", "-Xbatch",
			"-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Happen::branch",
		},
	})
}
