package store

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

func noThrottle(time.Duration) {}

// add writes a profile in which each stack has the same value.
func add(t *testing.T, d *Dir, pid int64, after time.Duration, value int64, stacks ...string) (path string) {
	r := otlptest.New()
	p := r.Profile(r.Process("shop", pid), "alloc", "bytes", start.Add(after))
	for _, stack := range stacks {
		r.Sample(p, stack, value)
	}
	for converted, err := range decode.Profiles(r.Profiles) {
		require.NoError(t, err)
		path, err = d.Write(converted)
		require.NoError(t, err)
	}
	return path
}

// covered adds up the service as a view would.
func covered(t *testing.T, d *Dir) (total int64, pieces []File) {
	c, err := NewCatalog(d.path)
	require.NoError(t, err)
	l, err := c.List("shop", index.Range{To: index.At(time.Now())})
	require.NoError(t, err)
	series := l.Series["alloc"]
	pieces = series.Cover(series.Files, func(File) bool { return true })
	for _, f := range pieces {
		p, _, err := f.Read()
		require.NoError(t, err)
		total += pprof.Total(p)
	}
	return total, pieces
}

func rollups(t *testing.T, d *Dir) []string {
	paths, err := filepath.Glob(filepath.Join(d.path, "shop", timelineFolder, "*.pprof"))
	require.NoError(t, err)
	return paths
}

func TestRollUpsFollowTheirFiles(t *testing.T) {
	d := create(t)
	var paths []string
	for i := range 50 {
		paths = append(paths, add(t, d, 7, time.Duration(i)*30*time.Second, 1<<i, "main;work"))
	}
	check := func(want int64, before, after int) {
		t.Helper()
		for _, count := range []int{before, after} {
			total, pieces := covered(t, d)
			assert.Equal(t, want, total)
			assert.Len(t, pieces, count)
			require.NoError(t, d.RollUp(t.Context(), time.Unix(0, 0), start.Add(time.Hour), noThrottle))
		}
	}
	check(1<<50-1, 50, 1)
	assert.Len(t, rollups(t, d), 13+3+1)

	add(t, d, 8, 10*time.Minute, 1<<50, "late")
	check(1<<51-1, 2+4+5, 1)
	require.NoError(t, os.Remove(paths[0]))
	check(1<<51-2, 2+2+1, 1)
	assert.Len(t, rollups(t, d), 12+3+1, "the outdated ones are gone")

	// Retention leaves nothing of a file in any roll-up.
	require.NoError(t, os.Chtimes(paths[49], time.Time{}, time.Now().Add(-time.Hour)))
	require.NoError(t, os.RemoveAll(filepath.Join(d.path, "shop", timelineFolder)))
	require.NoError(t, d.RollUp(t.Context(), time.Unix(0, 0), start.Add(time.Hour), noThrottle))
	require.NoError(t, d.Prune(t.Context(), time.Now().Add(-time.Minute)))
	assert.Len(t, rollups(t, d), 11+2)
	require.NoError(t, d.Prune(t.Context(), time.Now().Add(time.Minute)))
	assert.NoDirExists(t, filepath.Join(d.path, "shop"))
}

func TestALargeRollUpIsBoundedAndKeepsEachTotal(t *testing.T) {
	d, stacks := create(t), make([]string, rollupFrames/1000)
	for pid := range int64(2) {
		for i := range stacks {
			stacks[i] = fmt.Sprint(strings.Repeat("deep;", 600), pid, "f", i)
		}
		add(t, d, pid+1, 0, pid+1, stacks...)
	}
	require.NoError(t, os.WriteFile(add(t, d, 3, 0, 1, "lost"), []byte("damaged"), 0o600))
	require.NoError(t, d.RollUp(t.Context(), time.Unix(0, 0), start.Add(time.Hour), noThrottle))
	_, pieces := covered(t, d)
	require.Len(t, pieces, 1)
	p, x, err := pieces[0].load()
	require.NoError(t, err)
	assert.LessOrEqual(t, pprof.Frames(p, 0), rollupFrames)
	assert.True(t, x.Thinned)
	assert.Equal(t, 1, x.Damaged)
	totals := map[int64]int{}
	for _, s := range p.Sample {
		totals[s.NumLabel[model.PIDKey][0]] += int(s.Value[0])
	}
	assert.Equal(t, map[int64]int{1: len(stacks), 2: 2 * len(stacks)}, totals)
}

func TestKillingARollUpLosesNothingAndCountsNothingTwice(t *testing.T) {
	const variable, files = "ROLL_UP", 200
	if path := os.Getenv(variable); path != "" {
		d, err := Create(path)
		require.NoError(t, err)
		require.NoError(t, d.RollUp(t.Context(), time.Unix(0, 0), start.Add(24*time.Hour), func(worked time.Duration) { fmt.Println(int64(worked)) }))
		return
	}
	d, random := create(t), rand.New(rand.NewPCG(1, 2))
	for i := range files {
		add(t, d, 7, time.Duration(i)*time.Minute, 1, "main;work")
	}
	for range 12 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+d.path)
		output, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		// The child is at its second roll-up, and is killed at some point of about that length.
		line, _ := bufio.NewReader(output).ReadString('\n')
		worked, _ := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
		time.Sleep(time.Duration(random.Int64N(worked + 1)))
		require.NoError(t, child.Process.Kill())
		_ = child.Wait() // It may also have finished.
		total, pieces := covered(t, d)
		require.EqualValues(t, files, total)
		require.Less(t, len(pieces), files)
	}
	require.NoError(t, d.RollUp(t.Context(), time.Unix(0, 0), start.Add(24*time.Hour), noThrottle))
	total, pieces := covered(t, d)
	assert.EqualValues(t, files, total)
	assert.Len(t, pieces, 1)
}

func TestShrinkDeletesTheOldest(t *testing.T) {
	d := create(t)
	var paths []string
	for i := range 30 {
		paths = append(paths, add(t, d, 7, time.Duration(i)*time.Hour, 1, "work"))
		require.NoError(t, os.Chtimes(paths[i], time.Time{}, start.Add(time.Duration(i)*time.Hour)))
	}
	assert.EqualValues(t, 30*blockBytes, d.Written())
	for _, c := range []struct{ limit, left int64 }{{30, 30}, {20, 18}} {
		size, _, err := d.Shrink(t.Context(), c.limit*blockBytes)
		require.NoError(t, err)
		assert.Equal(t, c.left*blockBytes, size)
		left, err := filepath.Glob(filepath.Join(d.path, "shop", "*"))
		require.NoError(t, err)
		assert.Equal(t, paths[30-c.left:], left)
	}
}
