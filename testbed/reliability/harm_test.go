package reliability_test

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

const hostVariable = "JVMTAP_TEST_OBSERVE"

// hostEngine makes this process a collector that can be killed. It prints what it has seen of each JVM.
func hostEngine(pids string) {
	options := everything()
	options.Logger = zap.NewNop()
	for word := range strings.FieldsSeq(pids) {
		pid, err := strconv.Atoi(word)
		if err != nil {
			log.Fatal(err)
		}
		options.Filter.Include = append(options.Filter.Include, discovery.Matcher{PID: model.PID(pid)})
	}
	_, err := engine.Start(options, func(reports []model.Report) {
		for i, report := range reports {
			for name := range tally(reports[i : i+1]) {
				fmt.Println("saw", report.Resource.PID, name)
			}
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	time.Sleep(jvmtest.Patience)
	os.Exit(1)
}

func turmoil() jvmtest.Program {
	return jvmtest.Program{Main: "Turmoil", Flags: []string{"-Xmx64m", "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=2000", "-XX:+PerfDisableSharedMem"}}
}

func TestKillingTheCollectorLeavesJVMsAsTheyWere(t *testing.T) {
	jvmtest.RequireRoot(t)
	// The system's JDK is probed at its USDT notes, and the others inside their functions.
	jdks := append(sized([]jvmtest.JDK{jvmtest.Default(t)}, jvmtest.All(t)), jvmtest.System(t))
	var jvms []*jvmtest.JVM
	var pids string
	sums := map[*jvmtest.JVM]string{}
	for _, jdk := range jdks {
		jvm := jvmtest.Start(t, jdk, turmoil())
		jvms, pids, sums[jvm] = append(jvms, jvm), fmt.Sprint(pids, " ", jvm.PID), jvm.Await("sum")
	}
	bystander := jvmtest.Start(t, jdks[0], jvmtest.Obey())
	self, err := os.Executable()
	require.NoError(t, err)

	random := rand.New(rand.NewPCG(1, 9))
	for kill := range sized(4, 50) {
		collector := jvmtest.Run(t, jvmtest.JDK{}, []string{hostVariable + "=" + pids}, self)
		collector.Await("ready")
		if kill%2 == 1 {
			// This one dies while it attaches.
			require.Eventually(t, func() bool { return jvms[0].ChangedCode() > 0 }, jvmtest.Patience, time.Millisecond)
			time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond)
		} else {
			for _, jvm := range jvms {
				for _, name := range []string{"cpu", "wall", "jvm.gc", "jvm.class.load"} {
					collector.Await(fmt.Sprint("saw ", jvm.PID, " ", name))
				}
				require.Positive(t, jvm.ChangedCode())
			}
			collector.Await(fmt.Sprint("saw ", jvms[0].PID, " jvm.deoptimization"))
			require.Zero(t, bystander.ChangedCode(), "a JVM that is left out has breakpoints")
		}
		require.False(t, collector.Exited(), "%q", collector.Lines())
		collector.Kill()
		for _, jvm := range jvms {
			require.Eventually(t, func() bool { return jvm.ChangedCode() == 0 }, jvmtest.Patience, 20*time.Millisecond, "%s keeps a probe", jvm.JDK)
		}
	}

	for _, jvm := range jvms {
		rounds := len(jvm.Lines())
		require.Eventually(t, func() bool { return jvm.Exited() || len(jvm.Lines()) > rounds+2 }, jvmtest.Patience, 20*time.Millisecond)
		assert.False(t, jvm.Exited())
		assert.Empty(t, slices.DeleteFunc(jvm.Lines(), func(line string) bool { return line == "ready" || line == "sum "+sums[jvm] }), jvm.JDK)
		assert.NoFileExists(t, filepath.Join(jvm.Dir, fmt.Sprintf("hs_err_pid%d.log", jvm.PID)))
	}
}

func TestJVMThatTakesNoSignalsAndNoAttach(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey("-Xrs", "-XX:+DisableAttachMechanism"))
	r := record.Start(t, everything(), jvm)
	awaitWholeStacks(r, jvm)
	r.Until("every signal", func() bool {
		jvm.Do("allocate", 8)
		jvm.Do("contend", 20)
		jvm.Do("collect", 1)
		seen := tally(r.Reports(jvm.PID))
		seen["lock"] = len(r.Samples(jvm.PID, model.Lock).With("Obey.enter"))
		return !slices.ContainsFunc([]string{"wall", "alloc", "lock", "heap", "jvm.gc", "jvm.safepoint", "jvm.monitor.enter", "jvm.thread.start"},
			func(name string) bool { return seen[name] == 0 })
	})
	r.Stop()
	// With -Xrs, the SIGQUIT of an attach would have ended it.
	jvm.Do("alpha", 1)
}
