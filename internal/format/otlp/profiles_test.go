package otlp

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/open-telemetry/sig-profiling/profcheck"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	wire "go.opentelemetry.io/proto/otlp/profiles/v1development"
	"google.golang.org/protobuf/proto"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/model"
)

const grpcLimit = 4 << 20

var (
	epoch = time.Now().Truncate(time.Second)
	shop  = model.Resource{
		PID: 42, StartTime: epoch.Add(-time.Hour), ServiceName: "shop", InstanceID: "id", RuntimeName: "OpenJDK Runtime Environment", HostName: "host",
	}
	worker = model.Thread{ID: 7, JavaID: 21, Name: "wörker 😀"}
)

func javaFrame(kind model.FrameKind, line int, names ...string) *model.Location {
	location := &model.Location{Kind: kind}
	for _, name := range names {
		location.Lines = append(location.Lines, model.Line{Number: line, Function: &model.Function{Name: name, SystemName: name + "()V", File: "A.java", Java: true}})
	}
	return location
}

func reportOf(resource model.Resource, samples []model.Sample, types ...model.ProfileType) model.Report {
	report := model.Report{Resource: resource}
	for _, kind := range types {
		profile := model.Profile{Type: kind, Start: epoch, Duration: 10 * time.Second, Samples: samples}
		if kind == model.CPU || kind == model.Wall {
			profile.Period = 100
		}
		report.Profiles = append(report.Profiles, profile)
	}
	return report
}

// onTheWire decodes each batch with the independent proto package, and holds it to profcheck and to Pyroscope's rules.
func onTheWire(t *testing.T, reports ...model.Report) []*wire.ProfilesData {
	t.Helper()
	return inLayout(t, Summed, reports...)
}

func encoderOf(layout Layout) *Encoder {
	return &Encoder{Layout: layout, ScopeName: "test", ScopeVersion: "v1", Resource: func(r model.Resource) pcommon.Resource {
		resource := pcommon.NewResource()
		putAttributes(resource.Attributes(), r.Attributes())
		return resource
	}}
}

func inLayout(t *testing.T, layout Layout, reports ...model.Report) []*wire.ProfilesData {
	t.Helper()
	var all []*wire.ProfilesData
	for batch := range encoderOf(layout).Profiles(reports) {
		bytes, err := (&pprofile.ProtoMarshaler{}).MarshalProfiles(batch)
		require.NoError(t, err)
		require.Less(t, len(bytes), grpcLimit)
		data := &wire.ProfilesData{}
		require.NoError(t, proto.Unmarshal(bytes, data))
		require.NoError(t, profcheck.ConformanceChecker{CheckDictionaryDuplicates: true, CheckSampleTimestampShape: true}.Check(data))
		checkPyroscopeRules(t, data)
		all = append(all, data)
	}
	require.NotEmpty(t, all)
	return all
}

func attributesOf(d *wire.ProfilesDictionary, indices []int32) map[string]string {
	values := map[string]string{}
	for _, i := range indices {
		entry := d.AttributeTable[i]
		text := entry.Value.GetStringValue()
		if number, ok := entry.Value.Value.(*common.AnyValue_IntValue); ok {
			text = fmt.Sprint(number.IntValue)
		}
		values[d.StringTable[entry.KeyStrindex]] = text
	}
	return values
}

func checkPyroscopeRules(t *testing.T, data *wire.ProfilesData) {
	t.Helper()
	d := data.Dictionary
	require.NotEmpty(t, d.MappingTable)
	require.False(t, slices.ContainsFunc(d.StringTable, func(s string) bool { return !utf8.ValidString(s) }))
	for _, resource := range data.ResourceProfiles {
		scope := resource.ScopeProfiles[0]
		for _, attribute := range slices.Concat(resource.Resource.Attributes, scope.Scope.Attributes) {
			_, integer := attribute.Value.Value.(*common.AnyValue_IntValue)
			require.False(t, integer, "an integer on a resource or scope")
		}
		for _, profile := range scope.Profiles {
			require.NotContains(t, d.StringTable[profile.SampleType.TypeStrindex], "-")
			// Only off_cpu, and only without a period, may have a value for each timestamp.
			sumsValues := d.StringTable[profile.SampleType.TypeStrindex] == "off_cpu" && profile.Period == 0
			if !sumsValues {
				require.NotEmpty(t, d.StringTable[profile.PeriodType.TypeStrindex])
				require.NotEmpty(t, d.StringTable[profile.PeriodType.UnitStrindex])
				require.Positive(t, profile.Period)
			}
			require.WithinDuration(t, epoch, time.Unix(0, int64(profile.TimeUnixNano)), 0)
			require.NotEmpty(t, profile.Samples)
			require.LessOrEqual(t, len(profile.Samples), 16_000)
			for _, sample := range profile.Samples {
				labels := attributesOf(d, sample.AttributeIndices)
				oneValue := len(sample.Values)+min(len(sample.TimestampsUnixNano), 1) == 1 || sumsValues && len(sample.Values) > 0
				if !oneValue || labels["service.name"] == "" || labels["process.pid"] == "" || len(labels) > 20 {
					t.Fatalf("sample %v with labels %v", sample, labels)
				}
			}
		}
	}
}

func namesOf(d *wire.ProfilesDictionary, sample *wire.Sample) []string {
	var names []string
	for _, location := range d.StackTable[sample.StackIndex].LocationIndices {
		for _, line := range d.LocationTable[location].Lines {
			names = append(names, fmt.Sprint(d.StringTable[d.FunctionTable[line.FunctionIndex].NameStrindex], ":", line.Line))
		}
	}
	return names
}

func TestEveryTypeAndItsTwin(t *testing.T) {
	samples := []model.Sample{{Stack: model.Stack{javaFrame(model.C2, 3, "a")}, Thread: worker, Count: 2, Value: 200}}
	report := reportOf(shop, samples, model.CPU, model.Wall, model.Lock, model.Alloc, model.Heap)
	report.Profiles[4].Attributes = []model.Attribute{model.Text("jvm.gc.cause", "System.gc()")}
	data := onTheWire(t, model.Report{Resource: shop}, report)[0]
	require.Len(t, data.ResourceProfiles, 1)
	var got []string
	profiles, text := data.ResourceProfiles[0].ScopeProfiles[0].Profiles, data.Dictionary.StringTable
	for _, p := range profiles {
		got = append(got, fmt.Sprint(text[p.SampleType.TypeStrindex], " ", text[p.SampleType.UnitStrindex], " ", p.Samples[0].Values[0]))
	}
	assert.Equal(t, []string{
		"samples count 2", "wall nanoseconds 200", "wall_samples count 2", "delay nanoseconds 200", "contentions count 2",
		"alloc_space bytes 200", "alloc_objects count 2", "inuse_space bytes 200", "inuse_objects count 2",
	}, got)
	assert.Equal(t, map[string]string{"jvm.gc.cause": "System.gc()", "jvmtap.profile.name": "heap"}, attributesOf(data.Dictionary, profiles[7].AttributeIndices))

	files := 0
	for batch := range encoderOf(Timed).Profiles([]model.Report{report}) {
		for file, err := range decode.Profiles(batch) {
			require.NoError(t, err)
			assert.Equal(t, fmt.Sprint("shop 42 ", report.Profiles[files].Type), fmt.Sprint(file.Service, " ", file.PID, " ", file.Type))
			assert.Equal(t, []int64{200, 2}, file.Pprof.Sample[0].Value)
			files++
		}
	}
	assert.Equal(t, 5, files)
}

func TestEqualValuesBehindOtherPointersAreMerged(t *testing.T) {
	stack := func() model.Stack {
		libc := &model.Mapping{File: "libc.so.6", BuildID: "abcd", Start: 0x1000, Limit: 0x2000, FileOffset: 0x100}
		return model.Stack{
			{Kind: model.Native, Mapping: libc, Address: 0x1234}, javaFrame(model.C2, 3, "inlined", "outer"),
			javaFrame(model.Interpreted, 3, "outer"), model.Synthetic(model.Marker, "[truncated]"),
		}
	}
	virtual := model.Thread{ID: 7, Name: "request", VirtualID: 99, Carrier: "carrier-1"}
	data := onTheWire(t, reportOf(shop, []model.Sample{
		{Stack: stack(), Thread: worker, State: "runnable", Count: 1, Value: 100},
		{Stack: stack(), Thread: virtual, State: "blocked", Count: 5, Value: 500},
		{Stack: stack(), Thread: worker, State: "runnable", Count: 2, Value: 200},
	}, model.Wall))[0]
	d, profiles := data.Dictionary, data.ResourceProfiles[0].ScopeProfiles[0].Profiles
	samples := profiles[0].Samples
	require.Len(t, samples, 2)
	assert.Equal(t, []int64{300, 3}, []int64{samples[0].Values[0], profiles[1].Samples[0].Values[0]})
	assert.Equal(t, []string{"inlined:3", "outer:3", "outer:3", "[truncated]:0"}, namesOf(d, samples[0]))
	assert.Equal(t, map[string]string{"service.name": "shop", "process.pid": "42", "thread.name": worker.Name, "thread.state": "runnable",
		"thread.id": "21", "thread.os.id": "7"},
		attributesOf(d, samples[0].AttributeIndices))
	assert.Subset(t, attributesOf(d, samples[1].AttributeIndices),
		map[string]string{"thread.id": "99", "thread.os.id": "7", "jvm.thread.virtual.id": "99", "jvm.thread.carrier.name": "carrier-1"})
	assert.Equal(t, []int{2, 5, 4, 2}, []int{len(d.StackTable), len(d.LocationTable), len(d.FunctionTable), len(d.MappingTable)})

	var frames []map[string]string
	for _, location := range d.LocationTable[1:] {
		frames = append(frames, attributesOf(d, location.AttributeIndices))
	}
	assert.Equal(t, []map[string]string{
		{"profile.frame.type": "native"}, {"profile.frame.type": "jvm", "jvm.frame.kind": "c2"},
		{"profile.frame.type": "jvm", "jvm.frame.kind": "interpreted"}, {"profile.frame.type": "jvm"},
	}, frames)
	assert.Equal(t, map[string]string{"process.executable.build_id.gnu": "abcd"}, attributesOf(d, d.MappingTable[1].AttributeIndices))
	assert.EqualValues(t, 0x1234, d.LocationTable[1].Address)
}

// randomSamples makes distinct stacks out of a pool of shared frames.
func randomSamples(count, depth, pool int) []model.Sample {
	random := rand.New(rand.NewPCG(1, 2))
	frames := make([]*model.Location, pool)
	for i := range frames {
		frames[i] = javaFrame(model.C2, i, fmt.Sprint("org.example.shop.Basket.inlined", i/3), fmt.Sprint("org.example.shop.Checkout.method", i/5))
	}
	samples := make([]model.Sample, count)
	for i := range samples {
		samples[i] = model.Sample{Thread: model.Thread{ID: model.ThreadID(1 + i%8), Name: "worker"}, Count: 1, Value: int64(i + 1)}
		for range depth {
			samples[i].Stack = append(samples[i].Stack, frames[random.IntN(pool)])
		}
	}
	return samples
}

func TestLargeProfilesAreSplitAndLoseNothing(t *testing.T) {
	for name, samples := range map[string][]model.Sample{"many": randomSamples(20_000, 4, 100), "deep": randomSamples(1500, 1000, 20_000)} {
		t.Run(name, func(t *testing.T) {
			other := shop
			other.PID = 43
			totals, parts := map[string]int64{}, 0
			for _, data := range onTheWire(t, reportOf(shop, samples, model.Alloc), reportOf(other, samples, model.Alloc)) {
				for _, resource := range data.ResourceProfiles {
					profiles := resource.ScopeProfiles[0].Profiles
					for i := 0; i < len(profiles); i, parts = i+2, parts+1 {
						require.Len(t, profiles[i+1].Samples, len(profiles[i].Samples))
						for _, sample := range profiles[i].Samples {
							totals[attributesOf(data.Dictionary, sample.AttributeIndices)["process.pid"]] += sample.Values[0]
							if len(data.Dictionary.StackTable[sample.StackIndex].LocationIndices) != len(samples[0].Stack) {
								t.Fatal("a stack lost frames")
							}
						}
					}
				}
			}
			sum := int64(len(samples) * (len(samples) + 1) / 2)
			assert.Equal(t, map[string]int64{"42": sum, "43": sum}, totals)
			assert.Greater(t, parts, 2)
		})
	}
}

func TestStackLargerThanABatchIsMarked(t *testing.T) {
	var stack model.Stack
	for i := range 1000 {
		stack = append(stack, javaFrame(model.C1, 1, fmt.Sprint(strings.Repeat("x", 4000), i)))
	}
	data := onTheWire(t, reportOf(shop, []model.Sample{{Stack: stack, Count: 1, Value: 1}}, model.CPU))[0]
	names := namesOf(data.Dictionary, data.ResourceProfiles[0].ScopeProfiles[0].Profiles[0].Samples[0])
	assert.Equal(t, stack[0].Lines[0].Function.Name+":1", names[0])
	assert.Equal(t, "[truncated]:0", names[len(names)-1])
}

func BenchmarkProfiles(b *testing.B) {
	for _, count := range []int{200, 1000, 10_000} {
		b.Run(fmt.Sprint(count, "samples"), func(b *testing.B) {
			converter := encoderOf(Timed)
			reports := []model.Report{reportOf(shop, randomSamples(count, 30, 2000), model.CPU)}
			b.ReportAllocs()
			for b.Loop() {
				for batch := range converter.Profiles(reports) {
					require.Positive(b, batch.SampleCount())
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/sample")
		})
	}
}
