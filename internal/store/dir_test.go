package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/foldername"
)

var start = time.Date(2026, 1, 31, 14, 5, 0, 123e6, time.UTC)

func cpuProfile(service string) pprof.Profile {
	return pprof.Profile{Service: service, Type: "cpu", JVMID: model.JVMID{PID: 7}, Pprof: &profile.Profile{
		TimeNanos: start.UnixNano(), SampleType: []*profile.ValueType{{Type: "cpu"}}, Sample: []*profile.Sample{{Value: []int64{1}}},
	}}
}

func create(t testing.TB) *Dir {
	d, err := Create(filepath.Join(t.TempDir(), "profiles"))
	require.NoError(t, err)
	return d
}

func TestSameNameNeverOverwrites(t *testing.T) {
	d := create(t)
	var writers sync.WaitGroup
	for range 4 {
		other, err := Create(d.path)
		require.NoError(t, err)
		writers.Go(func() {
			for range 5 {
				_, err := other.Write(cpuProfile("shop"))
				assert.NoError(t, err)
			}
		})
	}
	writers.Wait()
	assert.FileExists(t, filepath.Join(d.path, "shop", "cpu-7-20260131T140500.123Z.pb.gz"))
	entries, err := os.ReadDir(filepath.Join(d.path, "shop"))
	require.NoError(t, err)
	require.Len(t, entries, 20)
	for _, entry := range entries {
		name, ok := ParseName(entry.Name())
		require.True(t, ok, entry.Name())
		assert.Equal(t, Name{"cpu", model.JVMID{PID: 7}, start}, name)
	}
}

var hostileNames = []string{
	"", ".", "..", "../../etc", "/abs", "a/b", "a%2Fb", "nul\x00", "\x1b[2J", "-rf", "shop 🛒", "\xff", "\u202egnp",
	strings.Repeat("é", 5000), strings.Repeat("é", 5000) + "x", strings.Repeat("/", 300),
}

func TestHostileNamesStayInsideAndApart(t *testing.T) {
	d := create(t)
	for _, name := range hostileNames {
		p := cpuProfile(name)
		p.Type = model.ProfileType(name + "x")
		path, err := d.Write(p)
		require.NoError(t, err, "%q", name)
		assert.Equal(t, d.path, filepath.Dir(filepath.Dir(path)))
		_, ok := ParseName(filepath.Base(path))
		assert.True(t, ok, path)
	}
	folders, err := os.ReadDir(d.path)
	require.NoError(t, err)
	assert.Len(t, folders, len(hostileNames))
	assert.DirExists(t, filepath.Join(d.path, "shop 🛒"))
	assert.Equal(t, "../../etc", foldername.Service(foldername.Of("../../etc")))
}

func FuzzNames(f *testing.F) {
	for _, name := range hostileNames {
		f.Add(name, int64(7))
	}
	f.Fuzz(func(t *testing.T, text string, pid int64) {
		folder := foldername.Of(text)
		assert.True(t, filepath.IsLocal(folder) && folder[0] != '.' && len(folder) <= 143 && !strings.ContainsAny(folder, "/\x00"), folder)
		ParseName(text)
		name, ok := ParseName(Name{model.ProfileType(text + "x"), model.JVMID{PID: max(pid, 0), Instance: "0123abcd"}, start}.stem() + ".pb.gz")
		require.True(t, ok)
		assert.Equal(t, model.JVMID{PID: max(pid, 0), Instance: "0123abcd"}, name.JVMID)
	})
}

func TestWriteFollowsNoLinkOutAndSurvivesDeletion(t *testing.T) {
	d, outside := create(t), t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(d.path, "shop")))
	_, err := d.Write(cpuProfile("shop"))
	require.Error(t, err)
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	assert.Empty(t, entries)

	require.NoError(t, os.RemoveAll(d.path))
	_, err = d.Write(cpuProfile("shop"))
	assert.NoError(t, err)
}

func TestPruneDeletesOnlyOurOldFiles(t *testing.T) {
	d := create(t)
	write := func(service string) string {
		path, err := d.Write(cpuProfile(service))
		require.NoError(t, err)
		return path
	}
	put := func(name string, data []byte) string {
		path := filepath.Join(d.path, "shop", name)
		require.NoError(t, os.WriteFile(path, data, 0o600))
		return path
	}
	old, gone, fresh := write("shop"), write("gone"), write("shop")
	ours, err := os.ReadFile(old)
	require.NoError(t, err)
	var foreign bytes.Buffer
	require.NoError(t, cpuProfile("").Pprof.Write(&foreign))
	empty := filepath.Join(d.path, "empty")
	require.NoError(t, os.Mkdir(empty, 0o700))
	deleted := []string{old, gone, put(tempPrefix+"X", nil)}
	kept := []string{put("notes.txt", nil), put("renamed.pb.gz", ours), put("cpu-8-20260131T140500.123Z.pb.gz", foreign.Bytes())}
	for _, path := range append(deleted, kept...) {
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
	}

	require.NoError(t, d.Prune(t.Context(), time.Now().Add(-time.Hour)))
	for _, path := range deleted {
		assert.NoFileExists(t, path)
	}
	for _, path := range append(kept, fresh) {
		assert.FileExists(t, path)
	}
	assert.NoDirExists(t, filepath.Dir(gone))
	assert.DirExists(t, empty)
}

// BenchmarkConvertAndWrite takes 400 distinct stacks of 60 frames: two busy cores for 10 s at 19 Hz.
func BenchmarkConvertAndWrite(b *testing.B) {
	d, r, random := create(b), otlptest.New(), rand.New(rand.NewPCG(1, 2))
	p := r.Profile(r.Process("shop", 7), "cpu", "nanoseconds", start)
	thread := r.Attribute("thread.name", pcommon.NewValueStr("worker"))
	for range 400 {
		frames := make([]string, 60)
		for depth := range frames {
			frames[depth] = fmt.Sprintf("com.example.Class%d.method%d", depth, random.IntN(depth+1))
		}
		r.Sample(p, strings.Join(frames, ";"), 1, thread)
	}
	b.ReportAllocs()
	for b.Loop() {
		for converted, err := range decode.Profiles(r.Profiles) {
			require.NoError(b, err)
			_, err = d.Write(converted)
			require.NoError(b, err)
		}
	}
}
