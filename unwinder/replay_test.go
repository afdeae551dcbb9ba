package unwinder

import (
	"cmp"
	"flag"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/cfa"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/unwinder/capture"
)

var walks = flag.String("walks", "testdata/*.walks", "replay these captures")

// replayer runs the BPF walker on a capture.
type replayer struct {
	*Unwinder
	t      *testing.T
	target *Target
	pages  map[remote.Address][]byte
}

// eachWalk runs a subtest for each file, with the replayer prepared for each of its walks in turn.
func eachWalk(t *testing.T, test func(*testing.T, *replayer, *capture.Walk)) {
	jvmtest.RequireRoot(t)
	paths, err := filepath.Glob(*walks)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	u, err := Load(Options{MaxDepth: 2048, Faults: true, replay: true})
	require.NoError(t, err)
	defer u.Close()
	files := make([][]*capture.Walk, len(paths))
	modules := make([][]Module, len(paths))
	// Each new table waits for a grace period of the kernel.
	var group sync.WaitGroup
	for i, path := range paths {
		files[i], err = capture.Load(path)
		require.NoError(t, err)
		require.NotEmpty(t, files[i])
		group.Go(func() { modules[i] = modulesOf(t, u, files[i]) })
	}
	group.Wait()
	r := &replayer{Unwinder: u}
	for i, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".walks"), func(t *testing.T) {
			r.t = t
			for _, walk := range files[i] {
				r.prepare(walk, modules[i])
				test(t, r, walk)
			}
		})
	}
}

// modulesOf joins the unwind rules of one JVM's walks.
func modulesOf(t *testing.T, u *Unwinder, walks []*capture.Walk) (modules []Module) {
	known, rules := map[remote.Address]capture.Module{}, map[remote.Address][]cfa.Row{}
	for _, walk := range walks {
		for _, m := range walk.Modules {
			known[m.Start], rules[m.Start] = m, append(rules[m.Start], m.Rules...)
		}
	}
	for _, start := range slices.Sorted(maps.Keys(known)) {
		m, rows := known[start], rules[start]
		module := Module{ID: m.ID, Start: m.Start, End: m.End, Bias: m.Bias}
		// Where one walk's rules end, another's may go on.
		slices.SortFunc(rows, func(a, b cfa.Row) int { return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(b.Rule, a.Rule)) })
		rows = slices.CompactFunc(rows, func(a, b cfa.Row) bool { return a.Address == b.Address })
		if len(rows) > 0 {
			var err error
			module.Table, err = u.NewTable(rows)
			assert.NoError(t, err)
		}
		modules = append(modules, module)
	}
	return modules
}

func (r *replayer) prepare(walk *capture.Walk, modules []Module) {
	var err error
	r.target, err = r.NewTarget(-1, &walk.Layout, Path{})
	require.NoError(r.t, err)
	r.target.SetModules(modules)
	start := &bpfCapturedWalk{Pc: uint64(walk.PC), FsBase: uint64(walk.FSBase)}
	for i, value := range walk.Registers {
		start.Reg[i] = uint64(value)
	}
	require.NoError(r.t, r.bpf.CapturedWalks.Put(uint32(0), unsafe.Pointer(start)))
}

// walk returns the frames, and the addresses that the walker asked for.
func (r *replayer) walk(pages map[remote.Address][]byte) (frames []Frame, faults []remote.Address) {
	for address := range r.pages {
		require.NoError(r.t, r.bpf.ReplayedPages.Delete(uint64(address)))
	}
	r.pages = pages
	for address, bytes := range pages {
		var page bpfReplayedPage
		page.Size = uint64(copy(page.Bytes[:], slices.Concat(bytes, pages[address+pageSize])))
		require.NoError(r.t, r.bpf.ReplayedPages.Put(uint64(address), &page))
	}
	require.NoError(r.t, r.bpf.ReplayedJvm.Put(uint32(0), &r.target.config))
	_, err := r.bpf.OnReplay.Run(&ebpf.RunOptions{})
	require.NoError(r.t, err)
	require.NoError(r.t, r.Drain(func(record Record) {
		if record.Fault != 0 {
			faults = append(faults, record.Fault)
		} else {
			frames = record.Frames
		}
	}))
	return frames, faults
}

func TestReplay(t *testing.T) {
	eachWalk(t, func(t *testing.T, r *replayer, walk *capture.Walk) {
		frames, faults := r.walk(walk.Pages)
		assert.Equal(t, walk.Frames, capturedFrames(frames), "from %s in %s", walk.PC, strings.Join(walk.Names, " < "))
		if walk.Names != nil {
			assert.Empty(t, faults, "a whole walk must not wake Go")
			return
		}
		t.Logf("pc %s, registers %s, unreadable %s", walk.PC, walk.Registers, faults)
		for _, frame := range frames {
			if frame.Kind == Marker {
				t.Log("   ", frame.Marker())
			} else {
				t.Logf("    %+v", frame)
			}
		}
	})
}

// Any page can be paged out. Then no frame may be wrong, a gap must be marked, and the page must be asked for.
func TestReplayWithEachPageAbsent(t *testing.T) {
	eachWalk(t, func(t *testing.T, r *replayer, walk *capture.Walk) {
		whole, _ := r.walk(walk.Pages)
		for absent := range walk.Pages {
			pages := maps.Clone(walk.Pages)
			delete(pages, absent)
			frames, faults := r.walk(pages)
			if slices.Equal(frames, whole) {
				continue
			}
			where := "without " + absent.String() + " in " + strings.Join(walk.Names, " < ")
			assert.True(t, agreesBetweenMarkers(frames, whole), "%s\n got %+v\nwant %+v", where, frames, whole)
			const longestRead = remote.Address(bpfCaptureFormatBUFFER_SIZE)
			assert.True(t, slices.ContainsFunc(faults, func(at remote.Address) bool { return at+longestRead > absent && at < absent+pageSize }),
				"%s, it asked for %s", where, faults)
		}
	})
}

// APX can move rsp in ways that the simulation does not know. It must then give up, as it does at a byte that is no instruction.
func TestReplayStopsAtAPX(t *testing.T) {
	const push2, pushp, invalid = "\x62\xf4\x64\x18\xff\xf0", "\xd5\x08\x50", "\x06"
	stopped := 0
	eachWalk(t, func(t *testing.T, r *replayer, walk *capture.Walk) {
		page, offset := walk.PC&^(pageSize-1), int(walk.PC%pageSize)
		if offset+len(push2) > len(walk.Pages[page]) {
			return
		}
		with := func(code string) []Frame {
			pages := maps.Clone(walk.Pages)
			pages[page] = slices.Clone(pages[page])
			copy(pages[page][offset:], code)
			frames, _ := r.walk(pages)
			return frames
		}
		for _, code := range []string{push2, pushp} {
			assert.Equal(t, with(invalid+code[1:]), with(code), "% x in %s", code, strings.Join(walk.Names, " < "))
		}
		if slices.ContainsFunc(with(push2), func(f Frame) bool { return f.Kind == Marker }) {
			stopped++
		}
	})
	assert.Positive(t, stopped)
}

// A stub that has called the VM has two pcs: its return address, and the one that it put in the anchor.
func sameFrame(a, b Frame) bool {
	if a.Kind == Stub && !a.Interrupted {
		a.Address = b.Address
	}
	return a == b
}

// agreesBetweenMarkers reports whether a stack is the whole one with some runs of frames replaced by markers.
func agreesBetweenMarkers(frames, whole []Frame) bool {
	if len(frames) == 0 {
		return len(whole) == 0
	}
	if frames[0].Kind != Marker {
		return len(whole) > 0 && sameFrame(frames[0], whole[0]) && agreesBetweenMarkers(frames[1:], whole[1:])
	}
	for len(frames) > 0 && frames[0].Kind == Marker {
		frames = frames[1:]
	}
	for skipped := range len(whole) + 1 {
		if agreesBetweenMarkers(frames, whole[skipped:]) {
			return true
		}
	}
	return false
}
