package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
)

// A server may start a virtual thread, or rename a thread, for each request, and a back end keeps a series for each set of labels.
const (
	// firstLabels is how many new threads or names get their own labels at once. After that, one does per
	// labelInterval.
	firstLabels   = 100
	labelInterval = 10 * time.Second
	// maxLabels is how many may have their own labels at a time.
	maxLabels = 256
)

// quota admits new keys at a limited rate.
type quota[K comparable] struct {
	admitted *bounded.Cache[K, struct{}]
	// debt grows by labelInterval with each new key.
	debt bounded.Debt
}

func newQuota[K comparable]() quota[K] {
	return quota[K]{admitted: bounded.New[K, struct{}](maxLabels)}
}

func (q *quota[K]) admits(key K, now time.Time) bool {
	if _, ok := q.admitted.Get(key); ok {
		return true
	}
	if q.debt.Owed(now) > (firstLabels-1)*labelInterval {
		return false
	}
	q.debt.Add(now, labelInterval)
	q.admitted.Put(key, struct{}{})
	return true
}

// threadLabels limits the distinct labels of one JVM's virtual and renamed threads. The busiest keep their own name.
// The others are labelled with their name's pattern, such as "worker-*".
type threadLabels struct {
	threads  quota[int64]
	names    quota[string]
	patterns quota[string]
}

func newThreadLabels() threadLabels {
	return threadLabels{newQuota[int64](), newQuota[string](), newQuota[string]()}
}

// anyVirtualThread is also the pattern of a thread without a name.
const anyVirtualThread = "VirtualThread[#*]"

// anyName replaces the name of a renamed thread once there are too many distinct patterns.
const anyName = "*"

func (l *threadLabels) bound(profiles []model.Profile, now time.Time) {
	virtual, platform := map[int64]float64{}, map[model.Thread]float64{}
	virtualNames := map[int64]string{}
	for _, profile := range profiles {
		total := 1.0
		for _, sample := range profile.Samples {
			total += float64(sample.Value)
		}
		for _, sample := range profile.Samples {
			thread, share := sample.Thread, float64(sample.Value)/total
			if id := thread.VirtualID; id != 0 {
				virtual[id], virtualNames[id] = virtual[id]+share, cmp.Or(virtualNames[id], thread.Name)
			} else if thread.JavaID != 0 {
				platform[thread] += share
			}
		}
	}
	sharedVirtual := map[int64]string{}
	for _, id := range busiestFirst(virtual) {
		if !l.threads.admits(id, now) {
			sharedVirtual[id] = cmp.Or(l.pattern(virtualNames[id], now), anyVirtualThread)
		}
	}
	// A platform thread always keeps its busiest name, so only a renamed one draws on the quota.
	names := make(map[int64]int, len(platform))
	for thread := range platform {
		names[thread.JavaID]++
	}
	maps.DeleteFunc(platform, func(thread model.Thread, _ float64) bool { return names[thread.JavaID] == 1 })
	named, sharedNames := map[int64]bool{}, map[model.Thread]string{}
	for _, thread := range busiestFirst(platform) {
		if named[thread.JavaID] && !l.names.admits(thread.Name, now) {
			sharedNames[thread] = cmp.Or(l.pattern(thread.Name, now), anyName)
		}
		named[thread.JavaID] = true
	}
	for _, profile := range profiles {
		for i := range profile.Samples {
			thread := &profile.Samples[i].Thread
			if name, ok := sharedVirtual[thread.VirtualID]; ok {
				*thread = model.Thread{Name: name}
			} else if name, ok := sharedNames[*thread]; ok {
				thread.Name = name
			}
		}
	}
}

// pattern returns a name with * for its numbers, or "" if there are too many patterns.
func (l *threadLabels) pattern(name string, now time.Time) string {
	pattern := model.ThreadPool(name)
	if name == "" || !l.patterns.admits(pattern, now) {
		return ""
	}
	return pattern
}

func busiestFirst[K comparable](shares map[K]float64) []K {
	return slices.SortedFunc(maps.Keys(shares), func(a, b K) int { return cmp.Compare(shares[b], shares[a]) })
}
