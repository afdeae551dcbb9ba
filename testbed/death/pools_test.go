package death

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func poolOptions() engine.Options {
	return engine.Options{
		Metrics: true, Logs: true, Executors: true, WaitTime: true, Events: map[model.EventName]model.EventOptions{model.StuckPool: {}},
	}
}

// lastPools returns the newest reading of a JVM's pools, by name.
func lastPools(r *record.Recording, jvm *jvmtest.JVM) map[string]model.Executor {
	pools := map[string]model.Executor{}
	for _, report := range slices.Backward(r.Reports(jvm.PID)) {
		for _, pool := range report.Metrics.Executors {
			pools[pool.Name] = pool
		}
		if len(pools) > 0 {
			break
		}
	}
	return pools
}

func TestPoolsAreReadAsTheirGettersSay(t *testing.T) {
	t.Parallel()
	eachJVM(t, func(t *testing.T, jdk jvmtest.JDK, flags []string) {
		jvm := jvmtest.Start(t, jdk, jvmtest.Program{Main: "Pools", Flags: flags})
		r := record.Start(t, poolOptions(), jvm)
		stuck := []string{"linked-*", "array-*", "deque-*", "priority-*", "scheduled-*"}
		r.Until("a record of each stuck pool", func() bool { return len(logsNamed(r, jvm, model.StuckPoolLog)) >= len(stuck) })

		pools := lastPools(r, jvm)
		for _, name := range []string{"linked", "array", "deque", "priority", "scheduled", "handoff"} {
			truth := func(figure string) *int64 { return new(jvm.Truth(name + "-" + figure)) }
			want := model.Executor{
				Name: name + "-*", Threads: *truth("threads"), Active: truth("active"), Limit: truth("limit"), Queued: truth("queued"), Completed: truth("completed"),
			}
			if *want.Limit == math.MaxInt32 {
				want.Limit = nil
			}
			assert.Equal(t, want, pools[want.Name])
		}
		const forkJoin = "ForkJoinPool-1-worker-*"
		assert.Equal(t, model.Executor{Name: forkJoin, Threads: jvm.Truth("forkjoin-threads"), Queued: new(jvm.Truth("forkjoin-queued"))}, pools[forkJoin])
		assert.NotContains(t, pools, "resting-*")

		jvm.Send("")
		r.Until("empty queues", func() bool {
			linked := lastPools(r, jvm)["linked-*"]
			return *linked.Queued == 0
		})
		r.Until("no reading of the idle JVM", func() bool {
			reports := r.Reports(jvm.PID)
			return len(reports[len(reports)-1].Metrics.Executors) == 0
		})

		var names []string
		records := logsNamed(r, jvm, model.StuckPoolLog)
		for _, log := range records {
			names = append(names, attribute(log, model.ExecutorNameKey))
		}
		assert.ElementsMatch(t, stuck, names, "each is logged once")
		dump := attribute(records[0], "code.stacktrace")
		first, _, _ := strings.Cut(dump, "\n\n")
		assert.Regexp(t, `(?s)^"linked-1", "linked-2", "linked-3"\n.*at Pools.awaitGate\(Pools.java:\d+\)`, first)
		assert.Contains(t, dump, "at Pools.main(")
	})
}

func TestTomcatsOwnPoolIsRead(t *testing.T) {
	if !*full {
		t.Skip("it needs -full")
	}
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		jvm := jvmtest.Tomcat(t, jdk)
		r := record.Start(t, poolOptions(), jvm)
		var workers model.Executor
		r.Until("finished requests", func() bool {
			for name, pool := range lastPools(r, jvm) {
				if strings.HasPrefix(name, jvmtest.TomcatThreads) {
					workers = pool
				}
			}
			return workers.Completed != nil && *workers.Completed > 100
		})
		require.NotNil(t, workers.Queued)
		assert.Equal(t, new(int64(200)), workers.Limit, "that is Tomcat's default")
		assert.LessOrEqual(t, *workers.Active, workers.Threads)
		assert.Empty(t, logsNamed(r, jvm, model.StuckPoolLog))
	})
}
