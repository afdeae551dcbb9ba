package triage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	// These are shares of a limit.
	fullAlarm, fullNote = 0.9, 0.75
	// From notableBytes, the use of heap or direct buffers is listed however far it is from its limit.
	notableBytes = 32 << 20
)

// memoryUse holds the last known value of each metric, since a GC or the JVM's exit leaves gaps.
type memoryUse struct {
	// old is the pool to which long-lived objects are promoted.
	old, metaspace, classSpace *model.MemoryPool
	// leastOld is the lowest use of old during the watch.
	leastOld int64
	direct   *model.BufferPool
	files    *model.FileDescriptors
	resident growth
}

func (m *memoryUse) add(metrics *model.Metrics) {
	for _, pool := range metrics.Pools {
		switch {
		case pool.Used == nil:
		case pool.Heap && !isYoung(pool.Name):
			if m.old == nil || *pool.Used < m.leastOld {
				m.leastOld = *pool.Used
			}
			m.old = &pool
		case pool.Name == "Metaspace":
			m.metaspace = &pool
		case pool.Name == "Compressed Class Space":
			m.classSpace = &pool
		}
	}
	for _, pool := range metrics.Buffers {
		if pool.Name == mempool.DirectBuffers {
			m.direct = &pool
		}
	}
	m.files = cmp.Or(metrics.Files, m.files)
	m.resident.add(metrics)
}

func isYoung(pool string) bool {
	return slices.ContainsFunc([]string{"Eden", "Survivor", "Young"}, func(part string) bool { return strings.Contains(pool, part) })
}

func filled(used, limit int64) string {
	return fmt.Sprintf("%s of %s (%s)", terminal.Bytes(used), terminal.Bytes(limit), percent(ratio(used, limit)))
}

func judgeHeap(w *Watch) (*Finding, error) {
	pool, limit := w.memory.old, w.subject.HeapLimit
	if pool != nil && pool.Limit != nil {
		limit = *pool.Limit
	}
	if pool == nil || pool.UsedAfterGC == nil || limit <= 0 {
		return nil, errStripped("what is left in the heap after a GC")
	}
	// The current use may be mostly garbage, and the use after the last GC may be outdated by a kind of GC that keeps
	// no record.
	kept, next := min(*pool.UsedAfterGC, *pool.Used), w.command("heap", "--holders")
	finding := atLevel(ratio(kept, limit)/fullAlarm, fmt.Sprintf("the heap's %s kept %s after its last GC", pool.Name, filled(kept, limit)), next)
	if least := w.memory.leastOld; !finding.Alarm && ratio(least, limit) >= fullAlarm {
		finding = atLevel(passingLevel, fmt.Sprintf("the heap's %s never fell below %s", pool.Name, filled(least, limit)), next)
		finding.Estimates = []string{"that may be garbage, since no GC of this pool has left it as full"}
	} else if kept < notableBytes && ratio(kept, limit) < fullNote {
		return nil, nil
	}
	finding.Evidence = []string{fmt.Sprintf("it holds %s now; the whole heap may have %s", terminal.Bytes(*pool.Used), terminal.Bytes(w.subject.HeapLimit))}
	return finding, nil
}

func judgeMetaspace(w *Watch) (worst *Finding, _ error) {
	if w.memory.metaspace == nil {
		return nil, errStripped("the metaspace's size")
	}
	for _, pool := range []*model.MemoryPool{w.memory.metaspace, w.memory.classSpace} {
		if pool == nil || pool.Limit == nil {
			continue
		}
		if share := ratio(*pool.Used, *pool.Limit); share >= fullNote && (worst == nil || share/fullAlarm > worst.level) {
			worst = atLevel(share/fullAlarm, fmt.Sprintf("%s holds %s", pool.Name, filled(*pool.Used, *pool.Limit)), w.command("trace", "class_load --stack"))
		}
	}
	return worst, nil
}

func judgeDirectBuffers(w *Watch) (*Finding, error) {
	pool, limit := w.memory.direct, cmp.Or(w.subject.DirectLimit, w.subject.HeapLimit)
	if pool == nil || limit <= 0 {
		return nil, errors.New("the direct buffers could not be read; `jvmtap memory` says why")
	}
	share := ratio(pool.Capacity, limit)
	if pool.Capacity < notableBytes && share < fullNote {
		return nil, nil
	}
	finding := atLevel(share/fullAlarm, "direct buffers take "+filled(pool.Capacity, limit), w.command("heap", "--holders"))
	finding.Evidence = []string{counted(pool.Count, "buffer") + "; one that is garbage counts until a GC finds it"}
	if w.subject.DirectLimit == 0 {
		finding.Estimates = []string{"without -XX:MaxDirectMemorySize, the limit is taken to be -Xmx; under some collectors it is a little less"}
	}
	return finding, nil
}

func judgeContainer(w *Watch) (*Finding, error) {
	last := w.process.last
	if last == nil {
		return nil, errNoReading
	}
	c := last.Container
	if c == nil || ratio(c.Usage, c.Limit) < fullNote {
		return nil, last.ContainerErr
	}
	finding := atLevel(ratio(c.Usage, c.Limit)/fullAlarm, "the container uses "+filled(c.Usage, c.Limit)+", without the page cache", w.command("memory"))
	if resident := w.memory.resident.last(); resident != nil {
		finding.Evidence = []string{fmt.Sprintf("the JVM has %s resident, of which %s", terminal.Bytes(resident.Total), largestParts(resident.Parts))}
	}
	return finding, nil
}

func judgeFiles(w *Watch) (*Finding, error) {
	files := w.memory.files
	if files == nil {
		return nil, errors.New("the file descriptors could not be counted; `jvmtap memory` says why")
	}
	share := ratio(files.Count, files.Limit)
	if share < fullNote {
		return nil, nil
	}
	return atLevel(share/fullAlarm, fmt.Sprintf("%d of %d file descriptors are open", files.Count, files.Limit),
		fmt.Sprintf("sudo ls -l /proc/%d/fd", w.subject.Resource.PID)), nil
}
