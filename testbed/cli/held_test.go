package cli_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// tiers has the flags that leave the frames of Held to each way of running them.
var tiers = map[string][]string{
	"interpreted": {"-Xint"},
	"C1":          {"-XX:TieredStopAtLevel=1"},
	"C2":          {"-XX:-TieredCompilation"},
}

func held(t *testing.T, jdk jvmtest.JDK, args []string, flags ...string) *jvmtest.JVM {
	t.Helper()
	jvmtest.RequireRoot(t)
	return jvmtest.Start(t, jdk, jvmtest.Program{Main: "Held", Args: append([]string{"12000"}, args...), Flags: append([]string{
		"-Xmx64m", "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Held::rest", "-XX:CompileCommand=exclude,Held::lambda*",
	}, flags...)})
}

func requireMonitorsOfJstack(t *testing.T, jvm *jvmtest.JVM) string {
	t.Helper()
	ours, theirs := parseDump(jvmtap(t, "stack", pidOf(jvm)))["holder"], parseDump(jstack(t, jvm))["holder"]
	require.NotNil(t, ours)
	require.Equal(t, theirs.lines, ours.lines)
	text := strings.Join(ours.lines, "\n")
	require.Equal(t, 6, strings.Count(text, "- locked")+strings.Count(text, "- eliminated"), text)
	return text
}

func TestStackAgreesWithJstackOnHeldMonitors(t *testing.T) {
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		for tier, flags := range tiers {
			text := requireMonitorsOfJstack(t, held(t, jdk, nil, flags...))
			assert.Equal(t, tier == "C2", strings.Contains(text, "- eliminated <owner is scalar replaced> (a Held$Drawer)"), "%s: %s", tier, text)
		}
	})
}

func TestHeldMonitorsUnderEachCollectorAndScheme(t *testing.T) {
	for _, run := range []struct {
		version int
		flags   string
	}{
		{11, "-XX:BiasedLockingStartupDelay=0 -XX:+UseParallelGC"}, {25, "-XX:+UseZGC"}, {25, "-XX:+UseShenandoahGC -XX:+UseCompactObjectHeaders"},
	} {
		t.Run(run.flags, func(t *testing.T) {
			requireMonitorsOfJstack(t, held(t, jvmtest.Version(t, run.version), nil, append(strings.Fields(run.flags), tiers["C2"]...)...))
		})
	}
}

var objectAddress = regexp.MustCompile(`<0x\w+>`)

// The platform thread is the witness, as jstack does not list a virtual one.
func TestAnUnmountedThreadHoldsWhatAPlatformThreadWould(t *testing.T) {
	ownFrames := func(text string) []string {
		_, text, _ = strings.Cut(objectAddress.ReplaceAllString(text, "<>"), "at Held.rest")
		text, _, _ = strings.Cut(text, "at Held.lambda")
		return slices.Collect(strings.Lines(text))
	}
	for _, flags := range []string{"-Xint -XX:HeapBaseMinAddress=64g", "-XX:-TieredCompilation -XX:HeapBaseMinAddress=64g", "-XX:-TieredCompilation -XX:+UseZGC"} {
		jdk := jvmtest.Version(t, 25)
		want := ownFrames(jstack(t, held(t, jdk, nil, strings.Fields(flags)...)))
		require.Len(t, want, 11)
		got := jvmtap(t, "stack", pidOf(held(t, jdk, []string{"virtual"}, strings.Fields(flags)...)), "--virtual", "--thread", "^holder$")
		assert.Contains(t, got, " virtual\n   java.lang.Thread.State: TIMED_WAITING")
		assert.Equal(t, want, ownFrames(got), flags)
	}
}

func TestARunningFrameShowsItsMonitor(t *testing.T) {
	jvm := stuck(t, jvmtest.Default(t), "virtual", "-XX:-TieredCompilation", "-Xbatch")
	// By now the loop is compiled.
	jvm.Consume(500 * time.Millisecond)
	locked := regexp.MustCompile(`\tat Stuck.lambda\$virtual\$\d+\(Stuck.java:\d+\)\n\t- locked <0x\w+> \(a Stuck\$Ledger\)\n`)
	// At some instructions the monitor is in doubt, and left out.
	jvmtest.Until(t, "the monitor under its frame", func() bool { return locked.MatchString(jvmtap(t, "stack", pidOf(jvm), "--thread", "worker")) })
}
