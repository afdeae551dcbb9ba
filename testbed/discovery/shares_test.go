package discovery_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/signal/metrics"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestProcessorsFollowSharesWhereTheJVMDoes(t *testing.T) {
	if runtime.NumCPU() < 2 {
		jvmtest.Missing(t, "a second processor")
	}
	const useShares = "-XX:+UseContainerCpuShares"
	for _, c := range []struct {
		jdk   int
		flags []string
		quota bool
	}{
		{8, nil, false}, {8, nil, true}, {11, nil, false}, {17, []string{useShares}, false}, {17, []string{useShares}, true},
		{17, []string{useShares, "-XX:-PreferContainerQuotaForCPUCount"}, true}, {17, []string{useShares, "-XX:-UseContainerSupport"}, false},
		{21, nil, false},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			jdk, group := jvmtest.Version(t, c.jdk), jvmtest.NewCgroup(t, "cpu")
			group.LowerCPUShares()
			if c.quota {
				group.LimitCPU(200 * time.Millisecond)
			}
			command := append(append(group.Wrapper(), jdk.Tool("java"), "-Xint", "-Xmx16m"), c.flags...)
			jvm := jvmtest.Run(t, jdk, nil, append(command, "-cp", jvmtest.Compile(t, jdk, "Count", countSource), "Count")...)
			jvm.Await("ready")
			jvm.Send("")
			want := jvm.Await("processors ")
			t.Log(want)

			p := open(t, jvm.PID)
			read, err := observed.Open(t.Context(), observed.NewHost(observed.HostOptions{}), p)
			require.NoError(t, err)
			defer read.Close()
			proc, err := p.Proc()
			require.NoError(t, err)
			assert.Equal(t, want, fmt.Sprint(*metrics.New(read.VM, proc, metrics.Options{}).Read().CPU.Count, "."))
		})
	}
}
