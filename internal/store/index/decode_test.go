package index

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

func requireDecodedAsByJSON(t *testing.T, text []byte) {
	var want Index
	wantErr := json.Unmarshal(text, &want)
	got, err := unmarshal(text)
	require.Equal(t, wantErr == nil, err == nil, "%s", text)
	if err == nil {
		require.Equal(t, want, got, "%s", text)
	}
}

func randomIndex(random *rand.Rand) Index {
	x := Index{Range: Range{1, 2}, Host: []string{"", `[1,2]`, `\"[3]\`}[random.IntN(3)], Bursts: []Burst{{Method: "a.b([I)"}}}
	for range random.IntN(4) {
		t := &x.Ticks
		t.Samples, t.Offsets = append(t.Samples, random.Int32()>>random.IntN(32)), append(t.Offsets, Millis(random.IntN(10_000)))
		t.Waits = append(t.Waits, random.Int64N(1e18)>>random.IntN(60))
		t.addCause(model.WaitCauses[random.IntN(len(model.WaitCauses))])
	}
	for range random.IntN(3) {
		cells := make([]float64, random.IntN(5))
		for i := range cells {
			cells[i] = float64(random.Int64N(1<<53) >> random.IntN(56))
		}
		x.Series = append(x.Series, Series{Grid: Grid{Cells: cells}})
	}
	return x
}

func TestAnIndexIsDecodedAsByJSON(t *testing.T) {
	const chars = `0019,,[]"\ -.e`
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		text, err := json.Marshal(randomIndex(random))
		require.NoError(t, err)
		var x Index
		rest, lists, ok := takeLists(text)
		require.True(t, ok && json.Unmarshal(rest, &x) == nil && lists.putInto(&x), "what we write takes the quick way: %s", text)
		for range 6 {
			requireDecodedAsByJSON(t, text)
			text[random.IntN(len(text))] = chars[random.IntN(len(chars))]
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, list := range []string{"[]", "null", "[0]", "[1,128]", "[2147483648]", "[9007199254740993]", "[01]", "[1,]", "[ 1]", "[-0]", "[1.5]", "[null]", "[[1]]"} {
		for _, key := range []string{"samples", "causes", "waits"} {
			f.Add([]byte(`{"ticks":{"offsets":[7],"` + key + `":` + list + `}}`))
		}
		f.Add([]byte(`{"other":[5,6],"series":[{"cells":` + list + `}]}`))
		f.Add([]byte(`{"series":[{"cells":[3,4],"cells":` + list + `}]}`))
	}
	f.Fuzz(requireDecodedAsByJSON)
}
