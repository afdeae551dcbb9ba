package decode_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
)

var start = time.Date(2026, 1, 31, 14, 5, 0, 0, time.UTC)

// convert returns the profiles as pprof reads them back.
func convertAll(t testing.TB, in pprofile.Profiles) (out []pprof.Profile, errs []error) {
	t.Helper()
	in.MarkReadOnly()
	for p, err := range decode.Profiles(in) {
		if err != nil {
			errs = append(errs, err)
			continue
		}
		var encoded bytes.Buffer
		require.NoError(t, p.Pprof.WriteUncompressed(&encoded))
		p.Pprof, err = profile.ParseUncompressed(encoded.Bytes())
		require.NoError(t, err)
		require.NoError(t, p.Pprof.CheckValid())
		out = append(out, p)
	}
	return out, errs
}

func summary(p pprof.Profile) string {
	text := string(p.Type) + ":"
	for _, t := range p.Pprof.SampleType {
		text += " " + t.Type + "/" + t.Unit
	}
	for _, s := range p.Pprof.Sample {
		text += fmt.Sprint(" ", s.Location[0].Line[0].Function.Name, s.Value)
	}
	return text
}

func setPeriod(r *otlptest.Request, p pprofile.Profile, periodType string, period int64) {
	p.PeriodType().SetTypeStrindex(r.Text(periodType))
	p.PeriodType().SetUnitStrindex(r.Text("nanoseconds"))
	p.SetPeriod(period)
}

func TestColumns(t *testing.T) {
	r := otlptest.New()
	scope := r.Process("shop", 7)
	cpu := r.Profile(scope, "cpu", "nanoseconds", start)
	setPeriod(r, cpu, "cpu", 10)
	r.Sample(cpu, "main;a", 30)

	alloc := r.Profile(scope, "alloc", "bytes", start)
	sample := r.Sample(alloc, "main;byte[]", 4096)
	twin := r.Profile(scope, "alloc_objects", "count", start)
	r.Sample(twin, "main", 2).SetStackIndex(sample.StackIndex())
	r.Sample(twin, "main;int[]", 5)

	r.Sample(r.Profile(scope, "lock", "nanoseconds", start), "l", 9)
	r.Sample(r.Profile(scope, "lock_contentions", "count", start.Add(time.Second)), "l", 1)
	r.Profile(scope, "wall", "nanoseconds", start)

	foreign := r.Profile(r.Process("other", 8), "samples", "count", start)
	setPeriod(r, foreign, "cpu", 50)
	stamped := r.Sample(foreign, "stamps", 0)
	stamped.Values().FromRaw(nil)
	stamped.TimestampsUnixNano().Append(1, 2, 3)
	r.Sample(foreign, "values", 1).Values().Append(3)

	out, errs := convertAll(t, r.Profiles)
	require.Empty(t, errs)
	var got []string
	for _, p := range out {
		got = append(got, summary(p))
		assert.Equal(t, string(p.Type), p.Pprof.DefaultSampleType)
	}
	assert.Equal(t, []string{
		"cpu: cpu/nanoseconds samples/count a[30 3]",
		"alloc: alloc/bytes alloc_objects/count byte[][4096 2] int[][0 5]",
		"lock: lock/nanoseconds l[9]",
		"lock_contentions: lock_contentions/count l[1]",
		"wall: wall/nanoseconds",
		"cpu: cpu/nanoseconds samples/count stamps[150 3] values[200 4]",
	}, got)
}

// rich uses every table of the dictionary.
func rich() *otlptest.Request {
	r := otlptest.New()
	scope := r.Process("shop", 7)
	r.ResourceProfiles().At(0).Resource().Attributes().Remove("process.pid")
	p := r.Profile(scope, "heap", "bytes", start)
	p.AttributeIndices().Append(r.Attribute("state", pcommon.NewValueStr("live")))
	r.Sample(p, "caller;[failed: <x> (y)]", 1,
		r.Attribute("thread.name", pcommon.NewValueStr("main")), r.Attribute("process.pid", pcommon.NewValueInt(42))).SetLinkIndex(1)
	d := r.Dictionary()
	link := d.LinkTable().AppendEmpty()
	link.SetTraceID(pcommon.TraceID{15: 1})
	link.SetSpanID(pcommon.SpanID{7: 2})
	m := d.MappingTable().AppendEmpty()
	m.SetMemoryStart(0x1000)
	m.SetMemoryLimit(0x2000)
	m.SetFileOffset(0x30)
	m.SetFilenameStrindex(r.Text("/lib/libz.so"))
	m.AttributeIndices().Append(r.Attribute("process.executable.build_id.gnu", pcommon.NewValueStr("abcd")),
		r.Attribute("process.executable.build_id.htlhash", pcommon.NewValueStr("ffff")))
	d.FunctionTable().At(1).SetSystemNameStrindex(d.FunctionTable().At(1).NameStrindex())
	d.FunctionTable().At(2).SetSystemNameStrindex(r.Text("caller(I)V"))
	d.FunctionTable().At(2).SetFilenameStrindex(r.Text("A.java"))
	leaf := d.LocationTable().At(1)
	leaf.SetMappingIndex(1)
	leaf.SetAddress(0x1234)
	line := leaf.Lines().AppendEmpty()
	line.SetFunctionIndex(2)
	line.SetLine(17)
	return r
}

func TestDetailsSurvive(t *testing.T) {
	out, errs := convertAll(t, rich().Profiles)
	require.Empty(t, errs)
	require.Len(t, out, 1)
	assert.Equal(t, "shop", out[0].Service)
	assert.EqualValues(t, 42, out[0].PID)
	p := out[0].Pprof
	assert.Equal(t, start.UnixNano(), p.TimeNanos)
	assert.EqualValues(t, 10*time.Second, p.DurationNanos)
	assert.Equal(t, []string{"profile: state=live", "service.name=shop", "process.pid=42"}, p.Comments)
	assert.Equal(t, map[string][]string{
		"thread.name": {"main"}, "trace_id": {"00000000000000000000000000000001"}, "span_id": {"0000000000000002"},
	}, p.Sample[0].Label)
	assert.Equal(t, map[string][]int64{"process.pid": {42}}, p.Sample[0].NumLabel)
	leaf := p.Sample[0].Location[0]
	assert.EqualValues(t, 0x1234, leaf.Address)
	assert.Equal(t, &profile.Mapping{
		ID: 1, Start: 0x1000, Limit: 0x2000, Offset: 0x30, File: "/lib/libz.so", BuildID: "abcd",
		HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
	}, leaf.Mapping)
	assert.Equal(t, []profile.Line{
		{Function: &profile.Function{ID: 1, Name: "[failed: <x> (y)]"}},
		{Function: &profile.Function{ID: 2, Name: "caller", SystemName: "caller(I)V", Filename: "A.java"}, Line: 17},
	}, leaf.Line)
}

func TestBadIndexSpoilsOnlyItsProfile(t *testing.T) {
	type dictionary = pprofile.ProfilesDictionary
	for name, spoil := range map[string]func(dictionary, pprofile.Profile, int32){
		"string type":       func(_ dictionary, p pprofile.Profile, i int32) { p.SampleType().SetTypeStrindex(i) },
		"string name":       func(d dictionary, _ pprofile.Profile, i int32) { d.FunctionTable().At(1).SetNameStrindex(i) },
		"string key":        func(d dictionary, _ pprofile.Profile, i int32) { d.AttributeTable().At(2).SetKeyStrindex(i) },
		"stack":             func(_ dictionary, p pprofile.Profile, i int32) { p.Samples().At(0).SetStackIndex(i) },
		"link":              func(_ dictionary, p pprofile.Profile, i int32) { p.Samples().At(0).SetLinkIndex(i) },
		"attribute sample":  func(_ dictionary, p pprofile.Profile, i int32) { p.Samples().At(0).AttributeIndices().Append(i) },
		"attribute profile": func(_ dictionary, p pprofile.Profile, i int32) { p.AttributeIndices().Append(i) },
		"location":          func(d dictionary, _ pprofile.Profile, i int32) { d.StackTable().At(1).LocationIndices().Append(i) },
		"mapping":           func(d dictionary, _ pprofile.Profile, i int32) { d.LocationTable().At(1).SetMappingIndex(i) },
		"function": func(d dictionary, _ pprofile.Profile, i int32) {
			d.LocationTable().At(1).Lines().At(0).SetFunctionIndex(i)
		},
	} {
		for _, index := range []int32{-1, 1000} {
			r := rich()
			r.Sample(r.Profile(r.Process("good", 1), "cpu", "nanoseconds", start), "fine", 1)
			spoil(r.Dictionary(), r.ResourceProfiles().At(0).ScopeProfiles().At(0).Profiles().At(0), index)
			out, errs := convertAll(t, r.Profiles)
			require.Len(t, errs, 1, name)
			assert.ErrorContains(t, errs[0], fmt.Sprintf("%s index %d", strings.Fields(name)[0], index))
			require.Len(t, out, 1, name)
			assert.Equal(t, "good", out[0].Service)
		}
	}
}

func TestSharedStackCannotExpandWithoutLimit(t *testing.T) {
	r := otlptest.New()
	p := r.Profile(r.Process("shop", 1), "cpu", "nanoseconds", start)
	deep := r.Sample(p, strings.Repeat("f;", 10_000)+"f", 1)
	for range 1000 {
		deep.CopyTo(p.Samples().AppendEmpty())
	}
	_, errs := convertAll(t, r.Profiles)
	require.Len(t, errs, 1)
	assert.ErrorContains(t, errs[0], "frames and labels")
}

// FuzzConvert checks that whatever decodes as OTLP is refused or becomes valid pprof.
func FuzzConvert(f *testing.F) {
	seed, err := new(pprofile.ProtoMarshaler).MarshalProfiles(rich().Profiles)
	require.NoError(f, err)
	f.Add(seed)
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		damaged := bytes.Clone(seed)
		damaged[random.IntN(len(damaged))] = byte(random.IntN(32))
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if in, err := new(pprofile.ProtoUnmarshaler).UnmarshalProfiles(data); err == nil {
			convertAll(t, in)
		}
	})
}
