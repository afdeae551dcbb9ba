package pprof

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"
)

func TestPprofReadsWhatTheWriterWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var writer Writer
	for range 200 {
		p := randomProfile(random, 1+random.IntN(30))
		for i := 1; i < len(p.Sample); i += 3 {
			from, to := p.Sample[i-1], p.Sample[i]
			to.Label, to.NumLabel, to.NumUnit = from.Label, from.NumLabel, from.NumUnit
		}
		want, err := profile.ParseUncompressed(serialized(t, p))
		require.NoError(t, err)
		got, err := profile.ParseUncompressed(slices.Concat(writer.Tables(p)...))
		require.NoError(t, err)
		require.Equal(t, serialized(t, want), serialized(t, got))
	}
}
