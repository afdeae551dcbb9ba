package store

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestAWriteThatWasCutShortSpoilsOnlyItsLastEvent(t *testing.T) {
	d, random := create(t), rand.New(rand.NewPCG(1, 2))
	journal := File{Service: "shop", Folder: d.path, Path: filepath.Join("shop", timelineFolder, "events-20260131T14Z.tsv")}
	var want, got []Event
	for i := range 200 {
		text := hostileNames[random.IntN(len(hostileNames))] + "\t\n\""
		e := Event{Service: "shop", JVMID: model.JVMID{PID: 7, Instance: "0123abcd"}, Kind: Pause, At: start.Add(time.Duration(i) * time.Microsecond), Value: random.Int64(), Text: text}
		require.NoError(t, d.Append([]Event{e, e}))
		want = append(want, e)
		require.NoError(t, os.Truncate(filepath.Join(d.path, journal.Path), journal.Size()-1-random.Int64N(int64(len(appendEvent(nil, e))))))
	}
	require.NoError(t, journal.Events(func(e Event) { got = append(got, e) }))
	assert.Equal(t, want, got)
}

func FuzzRollupName(f *testing.F) {
	f.Add("cpu-20260131T140000.000Z-2m-005e7a57d7cc4b20.pprof")
	f.Fuzz(func(t *testing.T, text string) {
		if name, ok := parseRollupName(text); ok {
			again, _ := parseRollupName(name.String())
			assert.Equal(t, name, again)
		}
	})
}
