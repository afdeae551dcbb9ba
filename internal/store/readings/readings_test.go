package readings

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

var (
	start = time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)
	shop  = model.Resource{ServiceName: "shop\t\n@", PID: 7, StartTime: start, RuntimeVersion: "21", Declared: []model.Attribute{model.Text("team", "a&b=c")}}
)

// values has each reading's values by series.
type values map[index.Millis]map[string]float64

func decode(text []byte) (Table, values) {
	var d Decoder
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		d.Line(line)
	}
	got := values{}
	for _, at := range d.Times {
		got[at] = map[string]float64{}
	}
	for _, c := range d.Columns {
		for row, value := range d.Values(c) {
			got[d.Times[row]][fmt.Sprint(c.Name, "|", c.Attributes["key"], c.Counter, c.Estimated)] = value
		}
	}
	return d.Table, got
}

// randomText has series that change, stay, come and go, from writers that restart.
func randomText(random *rand.Rand) (text []byte, want values) {
	names := []string{"", "a", "+#?=\t\n", "é%zz", "@"}
	numbers := []float64{0, 1, -5, 0.1, 1 << 52, 1e300, math.SmallestNonzeroFloat64}
	var e Encoder
	want = values{}
	for i := range time.Duration(40) {
		reading, row := model.Reading{Time: start.Add(i * time.Second)}, map[string]float64{}
		for _, name := range names {
			for _, key := range names {
				if random.IntN(4) == 0 {
					continue
				}
				counter, estimated := key == "a", random.IntN(8) == 0
				p := model.Point{Name: name, Attributes: []model.Attribute{model.Text("key", key)}, Value: numbers[random.IntN(1+random.IntN(len(numbers)))], Counter: counter, Since: start}
				if estimated {
					p.Attributes = append(p.Attributes, model.Bool(model.EstimatedKey, true))
				}
				reading.Points, row[fmt.Sprint(name, "|", key, counter, estimated)] = append(reading.Points, p), p.Value
			}
		}
		if random.IntN(10) == 0 {
			e = Encoder{}
		}
		text, want[index.At(reading.Time)] = e.Append(text, shop, reading), row
	}
	return text, want
}

func TestReadingsComeBackAsTheyWere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		text, want := randomText(random)
		table, got := decode(text)
		require.Equal(t, want, got)
		assert.Equal(t, shop, table.Resource)
		assert.Zero(t, table.Lost)
	}
}

func TestDamageLosesReadingsAndChangesNone(t *testing.T) {
	random, kept := rand.New(rand.NewPCG(3, 4)), 0
	for range 100 {
		text, want := randomText(random)
		from := random.IntN(len(text))
		to := min(from+1+random.IntN(600), len(text))
		if random.IntN(2) == 0 {
			clear(text[from:to])
		} else {
			text = append(text[:from], text[to:]...)
		}
		_, got := decode(text)
		for at, row := range got {
			require.Equal(t, want[at], row)
		}
		kept += len(got)
	}
	assert.Greater(t, kept, 100*40/2)
}

func TestAnUnchangedValueTakesNoSpace(t *testing.T) {
	reading := model.Reading{Time: start}
	for i := range MaxPoints + 3 {
		reading.Points = append(reading.Points, model.Point{Name: fmt.Sprint("jvm.", i), Value: 1e9})
	}
	var e Encoder
	first := e.Append(nil, shop, reading)
	reading.Time = start.Add(10 * time.Second)
	second := e.Append(nil, shop, reading)
	assert.Len(t, second, len("\n10000\t01234567"))
	_, got := decode(append(first, second...))
	assert.Len(t, got[index.At(reading.Time)], MaxPoints+1)
	assert.EqualValues(t, 3, got[index.At(reading.Time)][fmt.Sprint(OmittedName, "|", false, false)])
}

func TestTheHalvesOfAReadingAreJoined(t *testing.T) {
	var e Encoder
	var text []byte
	for _, at := range []time.Time{start, start.Add(time.Second)} {
		for _, name := range []string{"a", "b"} {
			text = e.Append(text, shop, model.Reading{Time: at, Points: []model.Point{{Name: name, Value: 1}}})
		}
	}
	_, got := decode(text)
	assert.Len(t, got, 2)
	assert.Len(t, got[index.At(start.Add(time.Second))], 2)
}

// The fuzzer could not guess checksums, so its lines get right ones.
func FuzzDecoder(f *testing.F) {
	f.Add("@process.pid=7\n5\t+a?b=c#1\t0=1\n-3\t0=\t7=NaN\n@\n")
	f.Fuzz(func(t *testing.T, lines string) {
		var e Encoder
		var text []byte
		for line := range bytes.SplitSeq([]byte(lines), []byte("\n")) {
			if bytes.HasPrefix(line, []byte("@")) {
				e = Encoder{}
			}
			text = e.appendLine(text, line)
		}
		_, got := decode(append(text, "\n"+lines...))
		for _, row := range got {
			for _, value := range row {
				assert.False(t, math.IsNaN(value) || math.IsInf(value, 0))
			}
		}
	})
}
