package lifecycle_test

import (
	"bytes"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// assertRefused checks that a process gets one error, and that a JVM which starts after that is observed.
func assertRefused(t *testing.T, r *record.Recording, refused *jvmtest.JVM, cause string) {
	t.Helper()
	refusals := func() []observer.LoggedEntry { return r.Log.FilterMessage("A JVM cannot be observed").All() }
	r.Until("the refusal", func() bool {
		require.False(t, refused.Exited(), "%q", refused.Lines())
		return len(refusals()) > 0
	})
	sound := jvmtest.Start(t, jvmtest.Default(t), named("sound"))
	assertObserved(t, r, sound, attached(r, "sound"), "alpha", 2)

	require.Len(t, refusals(), 1)
	assert.EqualValues(t, refused.PID, refusals()[0].ContextMap()["pid"])
	assert.Contains(t, refusals()[0].ContextMap()["error"], cause)
	stats := r.Engine.Stats()
	assert.EqualValues(t, 1, stats.Unreadable)
	assert.EqualValues(t, 1, stats.JVMs)
	assert.Empty(t, r.Reports(refused.PID))
	assert.False(t, refused.Exited())
}

func TestMissingField(t *testing.T) {
	jdk := jvmtest.Default(t)
	private := privateJDK(t, jdk)
	library := read(t, jdk.LibJVM(t))
	require.True(t, bytes.Contains(library, []byte("_scopes_pcs_offset\x00")))
	replace(t, private.LibJVM(t), bytes.ReplaceAll(library, []byte("_scopes_pcs_offset\x00"), []byte("_scopes_xyz_offset\x00")))
	r := record.Start(t, options())
	assertRefused(t, r, launchWith(t, jdk, named("odd"), private.Tool("java")), "its vmStructs lack nmethod::_scopes_pcs_offset")
}

func TestLibraryThatIsNotHotSpot(t *testing.T) {
	jdk := jvmtest.Default(t)
	other := filepath.Join(t.TempDir(), "libjvm.so")
	replace(t, other, read(t, filepath.Join(filepath.Dir(jdk.LibJVM(t)), "../libjsig.so")))
	r := record.Start(t, options())
	assertRefused(t, r, jvmtest.Run(t, jdk, append(named("other").Env, "LD_PRELOAD="+other), "cat"), "libjvm.so is not HotSpot")
}

func TestZeroVM(t *testing.T) {
	jdk := jvmtest.System(t)
	if _, err := os.Stat(filepath.Join(jdk.Home, "lib/zero/libjvm.so")); err != nil {
		jvmtest.Missing(t, "the system JDK's Zero VM (openjdk-17-jre-zero)")
	}
	r := record.Start(t, options())
	assertRefused(t, r, launchWith(t, jdk, named("zero"), jdk.Tool("java"), "-zero"), "Zero VM")
}

func TestPanicCostsOnlyItsJVM(t *testing.T) {
	// A JVM's own goroutine writes this message, once its probes are attached.
	var struck atomic.Bool
	core, _ := observer.New(zap.InfoLevel)
	settings := options()
	settings.Logger = zap.New(core, zap.Hooks(func(entry zapcore.Entry) error {
		if entry.Message == "Observing a JVM" && !struck.Swap(true) {
			panic("planted")
		}
		return nil
	}))
	r := record.Start(t, settings)
	jvm := jvmtest.Start(t, jvmtest.Default(t), named("unlucky"))
	assertRefused(t, r, jvm, "panic: planted")
	assert.EqualValues(t, 1, r.Engine.Stats().Dropped["panic"])
	assert.Zero(t, jvm.ChangedCode())
}
