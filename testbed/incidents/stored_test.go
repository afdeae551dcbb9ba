package incidents

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/collector"
)

// toFiles adds exporters for what the stored folder does not keep: the spans in requests, and most metrics.
const toFiles = "--config=yaml:{exporters: {file/spans: {path: spans.json}, file/metrics: {path: metrics.json}}," +
	" service: {pipelines: {traces: {exporters: [pprof, file/spans]}, metrics: {exporters: [pprof, file/metrics]}}}}"

// storedProfiles returns the service's profiles of one type, oldest first.
func storedProfiles(t *testing.T, c *collector.Collector, profileType model.ProfileType) (profiles []*profile.Profile) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(c.Dir, "profiles/billing", string(profileType)+"-*.pb.gz"))
	require.NoError(t, err)
	for _, path := range paths {
		profiles = append(profiles, collector.ReadProfile(t, path))
	}
	return profiles
}

// wait is a stored sample of off_cpu or lock_owner.
type wait struct {
	cause        model.WaitCause
	peer, thread string
	// frames has the leaf first.
	frames []string
	length time.Duration
}

type waits []wait

func storedWaits(t *testing.T, c *collector.Collector, profileType model.ProfileType) (all waits) {
	t.Helper()
	for _, p := range storedProfiles(t, c, profileType) {
		for _, sample := range p.Sample {
			w := wait{
				cause: model.WaitCause(cmp.Or(sample.Label[model.WaitCauseKey]...)), thread: cmp.Or(sample.Label[model.ThreadNameKey]...),
				length: time.Duration(sample.Value[0]),
			}
			if address := cmp.Or(sample.Label[model.PeerAddressKey]...); address != "" {
				w.peer = fmt.Sprint(address, ":", cmp.Or(sample.NumLabel[model.PeerPortKey]...))
			}
			for _, location := range sample.Location {
				for _, line := range location.Line {
					w.frames = append(w.frames, line.Function.Name)
				}
			}
			all = append(all, w)
		}
	}
	require.NotEmpty(t, all, profileType)
	return all
}

func (all waits) where(keep func(wait) bool) waits {
	return slices.DeleteFunc(slices.Clone(all), func(w wait) bool { return !keep(w) })
}

// in keeps the waits that have a frame whose name ends so.
func (all waits) in(frame string) waits {
	return all.where(func(w wait) bool {
		return slices.ContainsFunc(w.frames, func(name string) bool { return strings.HasSuffix(name, frame) })
	})
}

func (all waits) of(causes ...model.WaitCause) waits {
	return all.where(func(w wait) bool { return slices.Contains(causes, w.cause) })
}

func (all waits) on(peer string) waits {
	return all.of(model.CauseSocket).where(func(w wait) bool { return w.peer == peer })
}

func (all waits) asleep() waits {
	return all.of(model.CauseWait, model.CauseSocket, model.CauseSleep, model.CauseOther)
}

// outsideRequests keeps the sleeps that are not idle, and in no request.
func (all waits) outsideRequests() waits {
	return all.asleep().where(func(w wait) bool { return !slices.Contains(w.frames, "Billing.timed") })
}

func (all waits) seconds() (sum float64) {
	for _, w := range all {
		sum += w.length.Seconds()
	}
	return sum
}

// String lists the largest sums, for the message of a failure.
func (all waits) String() string {
	const maxLines, maxFrames = 8, 9
	sums := map[string]time.Duration{}
	var keys []string
	for _, w := range all {
		key := fmt.Sprint(w.cause, " ", w.peer, " ", model.ThreadPool(w.thread), " ", w.frames[:min(len(w.frames), maxFrames)])
		if _, known := sums[key]; !known {
			keys = append(keys, key)
		}
		sums[key] += w.length
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Compare(sums[b], sums[a]) })
	var text strings.Builder
	for _, key := range keys[:min(len(keys), maxLines)] {
		fmt.Fprintln(&text, sums[key], key)
	}
	return text.String()
}

// wholeLines returns the lines that a file exporter has finished.
func wholeLines(t *testing.T, c *collector.Collector, name string) [][]byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(c.Dir, name))
	require.NoError(t, err)
	lines := bytes.Split(text, []byte("\n"))
	return lines[:len(lines)-1]
}

func exportedSpans(t *testing.T, c *collector.Collector) map[pcommon.TraceID][]ptrace.Span {
	t.Helper()
	byTrace := map[pcommon.TraceID][]ptrace.Span{}
	for _, line := range wholeLines(t, c, "spans.json") {
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		require.NoError(t, err)
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					byTrace[span.TraceID()] = append(byTrace[span.TraceID()], span)
				}
			}
		}
	}
	return byTrace
}

func attribute(attributes pcommon.Map, key string) string {
	value, found := attributes.Get(key)
	if !found {
		return ""
	}
	return value.AsString()
}

// counter names a series by its metric and its jvm.wait.cause, if it has one.
type counter struct {
	metric string
	cause  model.WaitCause
}

// exportedCounters returns the last value of each.
func exportedCounters(t *testing.T, c *collector.Collector) map[counter]float64 {
	t.Helper()
	last := map[counter]float64{}
	for _, line := range wholeLines(t, c, "metrics.json") {
		metrics, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics(line)
		require.NoError(t, err)
		for _, resource := range metrics.ResourceMetrics().All() {
			for _, metric := range resource.ScopeMetrics().At(0).Metrics().All() {
				if metric.Type() != pmetric.MetricTypeSum {
					continue
				}
				for _, point := range metric.Sum().DataPoints().All() {
					cause := model.WaitCause(attribute(point.Attributes(), model.WaitCauseKey))
					last[counter{metric.Name(), cause}] = point.DoubleValue() + float64(point.IntValue())
				}
			}
		}
	}
	return last
}
