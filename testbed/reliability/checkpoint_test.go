package reliability_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
	"github.com/jvmtap/jvmtap/unwinder"
)

// No JDK of the tests has CRaC, so another flag whose value is a path goes by its flag's name.
func TestAJVMThatCanBeCheckpointedGetsNoUprobe(t *testing.T) {
	for flag, refused := range map[string]bool{"-XX:HeapDumpPath=image": true, "-Dunused": false} {
		t.Run(fmt.Sprint(refused), func(t *testing.T) {
			jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey(flag))
			_, watched := record.Kernel(t, unwinder.Options{Probes: true}, jvm)
			j := watched[0]
			j.VM.Flags["CRaCCheckpointTo"] = j.VM.Flags["HeapDumpPath"]
			entry, err := hooks.In(j.LibJVM.ELF).Entry(hooks.FillInStackTrace)
			require.NoError(t, err)
			_, err = j.Attach("test", []observed.Site{{At: entry.Sites[0]}})
			if refused {
				require.ErrorIs(t, err, observed.ErrCheckpointable)
			} else {
				require.NoError(t, err)
			}
			assert.Equal(t, refused, jvm.ChangedCode() == 0)
		})
	}
}
