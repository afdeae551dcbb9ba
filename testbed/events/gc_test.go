package events

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// collectors holds the flags to try on each release. Concurrent collectors get room enough not to start
// before the probes are attached.
var collectors = map[string][]string{
	"Serial":     {"-XX:+UseSerialGC"},
	"Parallel":   {"-XX:+UseParallelGC"},
	"G1":         {"-XX:+UseG1GC"},
	"G1Cycles":   {"-XX:+UseG1GC", "-XX:+ExplicitGCInvokesConcurrent"},
	"CMS":        {"-XX:+UseConcMarkSweepGC"},
	"ZGC":        {"-XX:+UnlockExperimentalVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-XX:+UseZGC", "-XX:-ZProactive", "-Xms256m", "-Xmx256m"},
	"Shenandoah": {"-XX:+UseShenandoahGC", "-Xms256m", "-Xmx256m"},
	"NoPerfData": {"-XX:+UseG1GC", "-XX:-UsePerfData"},
}

var collectorsByRelease = map[int][]string{
	8: {"Parallel", "G1", "CMS"}, 11: {"G1Cycles", "ZGC"}, 17: {"Serial", "G1Cycles", "ZGC", "Shenandoah"}, 21: {"NoPerfData", "ZGC"},
	25: {"Serial", "Parallel", "G1", "G1Cycles", "ZGC", "Shenandoah"},
}

type gcSubject struct {
	subject
	collector string
}

func (s gcSubject) concurrent() bool { return s.collector == "ZGC" || s.collector == "Shenandoah" }

func gcFlags(jdk jvmtest.JDK, collector string) []string {
	return slices.Concat(logFlags(jdk), []string{"-Xms64m", "-Xmx64m", "-XX:TieredStopAtLevel=1"}, collectors[collector])
}

func TestCollectionsAgreeWithTheJVM(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	var subjects []gcSubject
	var jvms []*jvmtest.JVM
	add := func(name, collector string, symbols bool, jvm *jvmtest.JVM) {
		subjects, jvms = append(subjects, gcSubject{subject{JVM: jvm, name: name + "/" + collector, symbols: symbols}, collector}), append(jvms, jvm)
	}
	for _, jdk := range jvmtest.All(t) {
		for _, collector := range collectorsByRelease[min(jdk.Version, 25)] {
			add(jdk.String(), collector, true, jvmtest.Start(t, jdk, jvmtest.Program{Main: "Collect", Flags: gcFlags(jdk, collector)}))
		}
	}
	stripped := strippedJDK(t)
	for _, collector := range []string{"Parallel", "G1", "Shenandoah", "NoPerfData"} {
		add("stripped", collector, false, startStripped(t, stripped, jvmtest.Program{Main: "Collect", Flags: gcFlags(stripped, collector)}))
	}
	recording := record.Start(t, engine.Options{
		Events: settings{model.GC: {Stack: true}, model.Safepoint: {}, model.VMOperation: {}}, Spans: true, Logs: true, Metrics: true, Interval: 30 * time.Millisecond,
	}, jvms...)
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			s.Send("")
			s.Await("done")
			awaitNames(recording, s.JVM)
			s.Send("")
			o := afterExit(t, recording, s.JVM)
			require.Zero(t, s.Truth("earlier"))
			checkNotifications(t, s, o)
			checkTraces(t, s, o)
			checkHistogram(t, o)
			checkLog(t, s, o)
		})
	}
}

// checkNotifications compares each span with what the collector's MXBean told the program.
func checkNotifications(t *testing.T, s gcSubject, o observation) {
	lines, compared := s.Lines(), map[string]int{}
	for _, line := range lines[:slices.Index(lines, "done")] {
		fields := strings.Split(line, "|")
		if fields[0] != "gc" || !s.symbols && strings.HasSuffix(fields[1], " Pauses") {
			continue
		}
		name, action, cause := fields[1], fields[2], fields[3]
		spans := o.spansOf("jvm.gc", "jvm.gc.name", name)
		require.Greater(t, len(spans), compared[name], line)
		attributes := spans[compared[name]].Attributes
		compared[name]++
		if !s.symbols && s.collector == "NoPerfData" {
			cause = ""
		}
		assert.Equal(t, action, value(attributes, "jvm.gc.action"))
		assert.Equal(t, cause, value(attributes, "jvm.gc.cause"))
		assert.Equal(t, fmt.Sprint(name != "ZGC" && !strings.HasSuffix(name, " Cycles")), value(attributes, "jvm.gc.pause"), name)
		for _, pool := range fields[4:] {
			poolName, sizes, _ := strings.Cut(pool, "=")
			key := "jvm.gc.pool." + strings.NewReplacer(" ", "_", "-", "_", "'", "").Replace(strings.ToLower(poolName))
			if got := value(attributes, key+".before") + "," + value(attributes, key+".after"); got != "," || !strings.HasSuffix(name, " Pauses") {
				assert.Equal(t, sizes, got, "%s of %s", poolName, name)
			}
		}
	}
	require.NotEmpty(t, compared)
	// A concurrent collector may go on while the program ends.
	if !s.concurrent() {
		assert.Len(t, o.spansOf("jvm.gc"), int(s.Truth("collections")))
	}
}

func checkTraces(t *testing.T, s gcSubject, o observation) {
	within := func(child, parent model.Span, name string) {
		assert.Equal(t, name, parent.Name)
		assert.False(t, child.Start.Before(parent.Start) || child.End.After(parent.End), "%s lies outside %s", child.Name, name)
	}
	explicit := 0
	for _, gc := range o.spansOf("jvm.gc", "jvm.gc.pause", "true") {
		operation := o.parent(t, gc)
		safepoint := o.parent(t, operation)
		within(gc, operation, "jvm.vm_operation")
		within(operation, safepoint, "jvm.safepoint")
		assert.Zero(t, safepoint.Parent)
		assert.NotEmpty(t, value(operation.Attributes, "jvm.vm_operation.queue_time_ns"), operation.Attributes)
		if !s.concurrent() && has(gc.Attributes, []string{"jvm.gc.cause", "System.gc()"}) {
			assert.Equal(t, "main", value(operation.Attributes, "jvm.vm_operation.requester.thread.name"))
			explicit += len(from([]model.Span{operation}, "Collect.explicit"))
		}
	}
	if !s.concurrent() && (s.symbols || s.collector != "NoPerfData") {
		assert.GreaterOrEqual(t, explicit, 2)
	}
	for _, cycle := range o.spansOf("jvm.gc", "jvm.gc.pause", "false") {
		assert.Zero(t, cycle.Parent)
	}
	if !s.symbols {
		assert.Nil(t, o.totals.SafepointSync)
		return
	}
	var total time.Duration
	for _, sync := range o.spansOf("jvm.safepoint.sync") {
		within(sync, o.parent(t, sync), "jvm.safepoint")
		total += took(sync)
	}
	assert.Len(t, o.spansOf("jvm.safepoint.sync"), len(o.spansOf("jvm.safepoint")))
	assert.Equal(t, &total, o.totals.SafepointSync)
}

func checkHistogram(t *testing.T, o observation) {
	var all int64
	for _, series := range o.totals.GC {
		expected := model.GCDurations{Name: series.Name, Action: series.Action, Cause: series.Cause, Min: time.Hour}
		for _, span := range o.spansOf("jvm.gc", "jvm.gc.name", series.Name, "jvm.gc.action", series.Action, "jvm.gc.cause", series.Cause) {
			bucket := 0
			for bucket < len(model.GCBounds) && took(span).Seconds() > model.GCBounds[bucket] {
				bucket++
			}
			expected.Buckets[bucket]++
			expected.Sum, expected.Min, expected.Max = expected.Sum+took(span), min(expected.Min, took(span)), max(expected.Max, took(span))
			all++
		}
		assert.Equal(t, expected, series)
	}
	assert.EqualValues(t, len(o.spansOf("jvm.gc")), all)
	assert.Equal(t, all, o.count(t, model.GC).Count)
}
