package hooks

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// library assembles functions, each given as "symbol: instruction; instruction".
func library(t *testing.T, strip bool, functions ...string) *native.File {
	t.Helper()
	if _, err := exec.LookPath("gcc"); err != nil {
		jvmtest.Missing(t, "gcc")
	}
	var source strings.Builder
	for _, function := range functions {
		name, _, _ := strings.Cut(function, ":")
		source.WriteString(".type " + name + ", @function\n" + function + "\n.size " + name + ", .-" + name + "\n")
	}
	path := filepath.Join(t.TempDir(), "libjvm.so")
	gcc := exec.Command("gcc", "-shared", "-nostdlib", "-x", "assembler", "-o", path, "-")
	gcc.Stdin = strings.NewReader(source.String())
	if strip {
		gcc.Args = append(gcc.Args, "-s")
	}
	output, err := gcc.CombinedOutput()
	require.NoError(t, err, "%s", output)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := native.Open(bytes.NewReader(content))
	require.NoError(t, err)
	return file
}

func TestWhichSymbolAHookMeans(t *testing.T) {
	const unpark, initializer = "_ZL13Unsafe_UnparkP7JNIEnv_P8_jobjectS2_", "_ZN13InstanceKlass27call_class_initializer_implEv"
	finder := In(library(t, false, unpark+": ret", "_ZN13InstanceKlass22call_class_initializerEv: ret", initializer+": ret",
		"JVM_MonitorNotifyAll: ret", "_ZN7nmethod5purgeEb.part.0: ret", "_ZN7nmethod5flushEv: ret"))
	for hook, symbol := range map[Hook]string{Unpark: unpark, ClassInitBegin: initializer, CodeFree: "_ZN7nmethod5flushEv"} {
		found, err := finder.Entry(hook)
		require.NoError(t, err)
		assert.Equal(t, symbol, found.Function.Name)
		assert.Equal(t, []probesite.Site{{Address: found.Function.Address}}, found.Sites)
	}
	_, err := finder.Entry(Notify)
	assert.EqualError(t, err, "libjvm has no symbol JVM_MonitorNotify", "a longer name is another function")
}

func TestAMissingHookNamesItsCause(t *testing.T) {
	finder := In(library(t, true, "Unsafe_Unpark: ret"))
	_, err := finder.Entry(Unpark)
	assert.ErrorIs(t, err, ErrStripped)
	_, err = finder.Entry(USDT("hotspot:thread__park__begin"))
	assert.ErrorIs(t, err, errNoUSDT)
}
