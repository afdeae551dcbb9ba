package engine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
)

// A server may start a virtual thread for each request, and a back end keeps a series for each set of labels.
const (
	// firstLabels is how many newcomers get labels at once. After those, one does in each labelInterval.
	firstLabels   = 100
	labelInterval = 10 * time.Second
	// maxLabels is how many keep theirs.
	maxLabels = 256
)

// quota lets keys in at a bounded rate.
type quota[K comparable] struct {
	admitted *bounded.Cache[K, struct{}]
	// debt grows by labelInterval with each newcomer.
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

// virtualLabels bounds the labels of one JVM's virtual threads. The busiest keep their own, and the rest share the
// pattern of their name.
type virtualLabels struct {
	threads  quota[int64]
	patterns quota[string]
}

func newVirtualLabels() virtualLabels { return virtualLabels{newQuota[int64](), newQuota[string]()} }

// numbers matches a counter, or a part of a UUID.
var numbers = regexp.MustCompile(`\b[0-9a-f]*\d[0-9a-f]*\b|\d+`)

// anyVirtualThread is also the pattern of a thread without a name.
const anyVirtualThread = "VirtualThread[#*]"

func (v *virtualLabels) bound(profiles []model.Profile, now time.Time) {
	shares, names := map[int64]float64{}, map[int64]string{}
	for _, profile := range profiles {
		total := 1.0
		for _, sample := range profile.Samples {
			total += float64(sample.Value)
		}
		for _, sample := range profile.Samples {
			if id := sample.Thread.VirtualID; id != 0 {
				shares[id], names[id] = shares[id]+float64(sample.Value)/total, cmp.Or(names[id], sample.Thread.Name)
			}
		}
	}
	shared := map[int64]string{}
	for _, id := range slices.SortedFunc(maps.Keys(shares), func(a, b int64) int { return cmp.Compare(shares[b], shares[a]) }) {
		if v.threads.admits(id, now) {
			continue
		}
		if shared[id] = numbers.ReplaceAllLiteralString(names[id], "*"); names[id] == "" || !v.patterns.admits(shared[id], now) {
			shared[id] = anyVirtualThread
		}
	}
	for _, profile := range profiles {
		for i := range profile.Samples {
			if name, ok := shared[profile.Samples[i].Thread.VirtualID]; ok {
				profile.Samples[i].Thread = model.Thread{Name: name}
			}
		}
	}
}
