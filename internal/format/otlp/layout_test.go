package otlp

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

const pyroscopeBurst = 2 << 20

var (
	request  = model.Link{Trace: model.TraceID{0xab, 15: 1}, Span: model.SpanID{0xcd, 7: 2}}
	allTypes = []model.ProfileType{model.CPU, model.Wall, model.Lock, model.Alloc, model.Heap}
)

// sampledAt makes a sample with reportOf's period, taken at these milliseconds.
func sampledAt(stack model.Stack, link model.Link, milliseconds ...int) model.Sample {
	sample := model.Sample{Stack: stack, Thread: worker, Link: link, Count: int64(len(milliseconds)), Value: 100 * int64(len(milliseconds))}
	for _, at := range milliseconds {
		sample.Times = append(sample.Times, epoch.Add(time.Duration(at)*time.Millisecond))
	}
	return sample
}

func linkedReport() model.Report {
	stack := model.Stack{javaFrame(model.C2, 3, "a"), model.Mark(marker.Truncated)}
	return reportOf(shop, []model.Sample{
		sampledAt(stack, request, 5, 9), sampledAt(stack, model.Link{}, 1), sampledAt(stack, request, 7), {Stack: stack, Count: 2, Value: 200},
	}, allTypes...)
}

func TestTimedNamesAndShapes(t *testing.T) {
	data := inLayout(t, Timed, linkedReport())[0]
	d, profiles := data.Dictionary, data.ResourceProfiles[0].ScopeProfiles[0].Profiles
	var got []string
	for _, p := range profiles {
		got = append(got, fmt.Sprint(d.StringTable[p.SampleType.TypeStrindex], ":", d.StringTable[p.SampleType.UnitStrindex], ":",
			d.StringTable[p.PeriodType.TypeStrindex], " ", p.Samples[0].Values))
	}
	assert.Equal(t, []string{
		"samples:count:cpu []", "wall:nanoseconds:wall [300]", "wall_samples:count:wall [3]", "delay:nanoseconds:mutex [300]", "contentions:count:mutex [3]",
		"alloc_space:bytes:space [300]", "alloc_objects:count:space [3]", "inuse_space:bytes:space [300]", "inuse_objects:count:space [3]",
	}, got)

	got = nil
	for _, sample := range profiles[0].Samples {
		var after []time.Duration
		for _, at := range sample.TimestampsUnixNano {
			after = append(after, time.Unix(0, int64(at)).Sub(epoch))
		}
		_, marked := attributesOf(d, sample.AttributeIndices)["jvmtap.time.approximate"]
		got = append(got, fmt.Sprint(after, sample.LinkIndex, marked))
	}
	assert.Equal(t, []string{"[5ms 7ms 9ms] 1 false", "[1ms] 0 false", "[0s 0s] 0 true"}, got)
	for _, location := range d.LocationTable[1:] {
		assert.Equal(t, "jvm", attributesOf(d, location.AttributeIndices)["profile.frame.type"])
	}
}

// canonical returns a profile as text that does not depend on the order of its tables.
func canonical(t *testing.T, p *profile.Profile) string {
	require.NoError(t, p.CheckValid())
	merged, err := profile.Merge([]*profile.Profile{p.Copy()})
	require.NoError(t, err)
	slices.Sort(merged.Comments)
	return merged.String()
}

func TestBothLayoutsGiveTheSameFiles(t *testing.T) {
	files := map[Layout][]string{}
	for _, layout := range []Layout{Summed, Timed} {
		report := linkedReport()
		report.Profiles[0].Samples = report.Profiles[0].Samples[:3]
		report.Profiles[1].Attributes = []model.Attribute{model.Double(model.SampledShareKey, 0.125)}
		inLayout(t, layout, report)
		var converted []pprof.Profile
		for batch := range encoderOf(layout).Profiles([]model.Report{report}) {
			for file, err := range decode.Profiles(batch) {
				require.NoError(t, err)
				converted = append(converted, file)
			}
		}
		require.Len(t, converted, len(allTypes))
		for i, file := range converted {
			assert.EqualValues(t, allTypes[i], file.Type)
			linked, unlinked := file.Pprof.Sample[0], file.Pprof.Sample[1]
			assert.Equal(t, []int64{300, 3}, linked.Value)
			assert.Equal(t, []string{"ab000000000000000000000000000001", "cd00000000000002"}, slices.Concat(linked.Label["trace_id"], linked.Label["span_id"]))
			assert.NotContains(t, unlinked.Label, "trace_id")
			files[layout] = append(files[layout], file.Pprof.String())
			direct := pprof.FromModel(report.Resource, report.Profiles[i])
			assert.Equal(t, file.JVMID, direct.JVMID)
			assert.Equal(t, canonical(t, file.Pprof), canonical(t, direct.Pprof), "jvmtap record writes the same file")
		}
	}
	assert.Equal(t, files[Summed], files[Timed])
}

func TestSamplesThatDifferOnlyInTheirEndpointStayApart(t *testing.T) {
	samples := []model.Sample{sampledAt(nil, request, 1), sampledAt(nil, request, 2), sampledAt(nil, request, 3)}
	samples[0].Endpoint, samples[1].Endpoint = "GET /a", "GET /b"
	var got []string
	for batch := range encoderOf(Timed).Profiles([]model.Report{reportOf(shop, samples, model.CPU)}) {
		for file, err := range decode.Profiles(batch) {
			require.NoError(t, err)
			for _, sample := range file.Pprof.Sample {
				got = append(got, pprof.EndpointOf(sample))
			}
		}
	}
	assert.Equal(t, []string{"GET /a", "GET /b", ""}, got)
}

// sizeInPyroscope is the size of a batch's profiles, each as a pprof message of its own with numbers as strings.
func sizeInPyroscope(t *testing.T, batch pprofile.Profiles) (size int, total int64) {
	t.Helper()
	for file, err := range decode.Profiles(batch) {
		require.NoError(t, err)
		p := file.Pprof.Copy()
		p.SampleType = p.SampleType[:1]
		for _, sample := range p.Sample {
			total += sample.Value[0]
			asPyroscopeSample(sample)
		}
		var message bytes.Buffer
		require.NoError(t, p.WriteUncompressed(&message))
		size += message.Len()
		if file.Type != "cpu" {
			size += message.Len()
		}
	}
	return size, total
}

func asPyroscopeSample(sample *profile.Sample) {
	for key, numbers := range sample.NumLabel {
		sample.Label[key] = []string{fmt.Sprint(numbers[0])}
	}
	sample.Value, sample.NumLabel, sample.NumUnit = sample.Value[:1], nil, nil
}

func TestTimedBatchesFitPyroscopesBurst(t *testing.T) {
	// One stack is small on the wire however many requests share it, but not in pprof.
	shared := randomSamples(1, 300, 1000)[0].Stack
	requests := make([]model.Sample, 2500)
	for i := range requests {
		link := request
		binary.BigEndian.PutUint32(link.Trace[4:], uint32(i))
		requests[i] = sampledAt(shared, link, 1)
	}
	names := make([]model.Sample, 300)
	for i := range names {
		names[i] = sampledAt(model.Stack{javaFrame(model.C2, 1, fmt.Sprint(strings.Repeat("x", 1500), i))}, request, 1)
	}
	for name, report := range map[string]model.Report{
		"requests": reportOf(shop, requests, model.CPU, model.Alloc),
		"names":    reportOf(shop, names, model.CPU, model.Alloc, model.Lock),
		"times":    reportOf(shop, []model.Sample{sampledAt(shared, request, make([]int, 300_000)...)}, model.CPU),
	} {
		t.Run(name, func(t *testing.T) {
			var want, got int64
			for _, sample := range report.Profiles[0].Samples {
				want += sample.Value * int64(len(report.Profiles))
			}
			for batch := range encoderOf(Timed).Profiles([]model.Report{report}) {
				size, total := sizeInPyroscope(t, batch)
				assert.Less(t, max(size, (&pprofile.ProtoMarshaler{}).ProfilesSize(batch)), pyroscopeBurst)
				got += total
			}
			assert.Equal(t, want, got)
			assert.Greater(t, len(inLayout(t, Timed, report)), 1)
		})
	}
}
