package pprof

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
)

var labelKeys = []string{"thread.name", "thread.id", "bytes", ""}

func serialized(t testing.TB, p *profile.Profile) []byte {
	var data bytes.Buffer
	require.NoError(t, p.WriteUncompressed(&data))
	return data.Bytes()
}

// requireParsedAsByPprof reports whether the data is a profile.
func requireParsedAsByPprof(t *testing.T, data []byte) bool {
	want, wantErr := profile.ParseUncompressed(data)
	if wantErr == nil {
		wantErr = want.CheckValid()
	}
	got, err := Parse(data)
	require.Equal(t, wantErr == nil, err == nil, "pprof: %v; ours: %v; %q", wantErr, err, data)
	if err != nil {
		return false
	}
	require.Len(t, got.Samples, len(want.Sample))
	for i, sample := range want.Sample {
		for _, key := range labelKeys {
			require.Equal(t, cmp.Or(sample.Label[key]...), got.Samples[i].Text(key))
			require.Equal(t, cmp.Or(sample.NumLabel[key]...), got.Samples[i].Number(key))
		}
	}
	// The next one is parsed into used memory.
	got.Release()
	got, err = Parse(data)
	require.NoError(t, err)
	expanded := got.Expand()
	got.Release()
	other, err := Parse(otherProfile)
	require.NoError(t, err)
	other.Release()
	for i, mapping := range want.Mapping {
		require.Equal(t, mapping.KernelRelocationSymbol, expanded.Mapping[i].KernelRelocationSymbol)
	}
	require.Equal(t, serialized(t, want), serialized(t, expanded))
	return true
}

// otherProfile would overwrite an expanded one whose memory was wrongly used again.
var otherProfile = func() []byte {
	var data bytes.Buffer
	_ = randomProfile(rand.New(rand.NewPCG(7, 8)), 30).WriteUncompressed(&data) // A buffer cannot fail.
	return data.Bytes()
}()

// randomProfile uses every field, and has about size entries in each table.
func randomProfile(random *rand.Rand, size int) *profile.Profile {
	text := func() string {
		return []string{"", "a", "é\x00", "[kernel.kallsyms]_text", fmt.Sprint(random.Int())}[random.IntN(5)]
	}
	number := func() int64 { return int64(random.Uint64()) >> random.IntN(80) }
	either := func() bool { return random.IntN(2) == 0 }
	idStep := []uint64{1, 1, 3, 1 << 40}[random.IntN(4)]
	p := &profile.Profile{
		PeriodType: &profile.ValueType{Type: text(), Unit: text()}, Period: number(), TimeNanos: number(), DurationNanos: number(),
		DefaultSampleType: text(), DocURL: text(), DropFrames: text(), KeepFrames: text(), Comments: []string{text(), text(), text()}[:random.IntN(4)],
	}
	for range 1 + random.IntN(3) {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: text(), Unit: text()})
	}
	for i := range uint64(2) {
		p.Mapping = append(p.Mapping, &profile.Mapping{
			ID: (i + 1) * idStep, Start: uint64(number()), Limit: uint64(number()), Offset: uint64(number()), File: text(), BuildID: text(),
			HasFunctions: either(), HasFilenames: either(), HasLineNumbers: either(), HasInlineFrames: either(),
		})
	}
	for _, i := range random.Perm(size) {
		p.Function = append(p.Function, &profile.Function{ID: uint64(i+1) * idStep, Name: text(), SystemName: text(), Filename: text(), StartLine: number()})
	}
	for _, i := range random.Perm(size) {
		location := &profile.Location{ID: uint64(i+1) * idStep, Address: uint64(number()), IsFolded: either()}
		if either() {
			location.Mapping = p.Mapping[random.IntN(len(p.Mapping))]
		}
		for range random.IntN(3) {
			location.Line = append(location.Line, profile.Line{Function: p.Function[random.IntN(size)], Line: number(), Column: number()})
		}
		p.Location = append(p.Location, location)
	}
	for range random.IntN(size + 1) {
		s := &profile.Sample{Label: map[string][]string{}, NumLabel: map[string][]int64{}, NumUnit: map[string][]string{}}
		for range p.SampleType {
			s.Value = append(s.Value, number())
		}
		for range random.IntN(8) {
			s.Location = append(s.Location, p.Location[random.IntN(size)])
		}
		for range random.IntN(8) {
			if key := labelKeys[random.IntN(len(labelKeys))]; either() {
				s.Label[key] = append(s.Label[key], text())
			} else {
				s.NumLabel[key], s.NumUnit[key] = append(s.NumLabel[key], number()), append(s.NumUnit[key], text())
			}
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

// interleaved mixes a message's fields as another program might, and keeps the order of those with one number.
func interleaved(random *rand.Rand, data []byte) (mixed []byte) {
	var queues [fieldCount][][]byte
	left := 0
	for ; len(data) > 0; left++ {
		number, _, size := protowire.ConsumeField(data)
		queues[number], data = append(queues[number], data[:size]), data[size:]
	}
	mixed = protowire.AppendString(protowire.AppendTag(nil, 4041, protowire.BytesType), "unknown")
	for left > 0 {
		if queue := &queues[random.IntN(fieldCount)]; len(*queue) > 0 {
			mixed, *queue, left = append(mixed, (*queue)[0]...), (*queue)[1:], left-1
		}
	}
	return mixed
}

func TestProfilesAreParsedAsByPprof(t *testing.T) {
	random, verdicts := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for _, size := range []int{200, 4000} {
		require.True(t, requireParsedAsByPprof(t, serialized(t, randomProfile(random, size))))
	}
	for range 150 {
		data := serialized(t, randomProfile(random, 1+random.IntN(5)))
		require.True(t, requireParsedAsByPprof(t, data))
		require.True(t, requireParsedAsByPprof(t, interleaved(random, data)))
		requireParsedAsByPprof(t, data[:random.IntN(len(data))])
		requireParsedAsByPprof(t, slices.Concat(data, data))
		for range 15 {
			damaged := slices.Clone(data)
			damaged[random.IntN(len(data))] ^= 1 << random.IntN(8)
			verdicts[requireParsedAsByPprof(t, damaged)]++
		}
	}
	require.Greater(t, min(verdicts[true], verdicts[false]), 300)
}

func FuzzParse(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	f.Add([]byte{})
	for size := range 4 {
		f.Add(serialized(f, randomProfile(random, 1+size)))
	}
	f.Fuzz(func(t *testing.T, data []byte) { requireParsedAsByPprof(t, data) })
}
