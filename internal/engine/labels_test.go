package engine

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

// labelsOf bounds the labels of one interval in which each of these threads has a sample, and the last the heaviest.
func labelsOf(v *threadLabels, now time.Time, threads ...model.Thread) []model.Thread {
	samples := make([]model.Sample, len(threads))
	for i, thread := range threads {
		samples[i] = model.Sample{Thread: thread, Value: int64(i + 1)}
	}
	v.bound([]model.Profile{{Samples: samples}}, now)
	for i, sample := range samples {
		threads[i] = sample.Thread
	}
	return threads
}

func TestBriefVirtualThreadsShareTheirLabels(t *testing.T) {
	const intervals, each = 50, 1000
	v, now, sets := newThreadLabels(), time.Now(), map[model.Thread]int{}
	platform, steady := model.Thread{ID: 7, Name: "pool-1"}, model.Thread{ID: 8, Name: "indexer-1", VirtualID: 1, Carrier: "carrier"}
	for interval := range intervals {
		threads := []model.Thread{platform}
		for i := range each {
			id := int64(2 + interval*each + i)
			threads = append(threads, model.Thread{ID: 8, Name: fmt.Sprint("handler-", id), VirtualID: id, Carrier: "carrier"})
		}
		// It comes when the first labels are gone.
		if interval > 0 {
			threads = append(threads, steady)
		}
		for _, thread := range labelsOf(&v, now.Add(time.Duration(interval)*labelInterval), threads...) {
			sets[thread]++
		}
	}
	const own = firstLabels + intervals - 2
	assert.Equal(t, intervals, sets[platform])
	assert.Equal(t, intervals-1, sets[steady])
	assert.Equal(t, intervals*each-own, sets[model.Thread{Name: "handler-*"}])
	assert.Len(t, sets, own+3)
}

func TestPatternsOfVirtualThreadsAreBoundedToo(t *testing.T) {
	v, now := newThreadLabels(), time.Now()
	v.threads.debt.Add(now, firstLabels*labelInterval)
	for name, pattern := range map[string]string{
		"indexer": "indexer", "node12": "node*", "VirtualThread[#31]": anyVirtualThread, "": anyVirtualThread,
		"job-0b6f2c1e-77aa-4c1d-9e10-5d2f3a4b6c7d": "job-*",
	} {
		assert.Equal(t, []model.Thread{{Name: pattern}}, labelsOf(&v, now, model.Thread{ID: 8, Name: name, VirtualID: 1}))
	}
	sets := map[model.Thread]bool{}
	for letter := range rune(1000) {
		sets[labelsOf(&v, now, model.Thread{Name: string('一' + letter), VirtualID: 1})[0]] = true
	}
	assert.LessOrEqual(t, len(sets), firstLabels)
	assert.True(t, sets[model.Thread{Name: anyVirtualThread}])
}

func TestARenamedThreadKeepsItsIDsAndABoundedNumberOfNames(t *testing.T) {
	const tasks = 1000
	labels, names := newThreadLabels(), map[string]int{}
	var threads []model.Thread
	for task := range tasks {
		threads = append(threads, model.Thread{ID: 7, JavaID: 21, Name: fmt.Sprint("task-", task)})
	}
	for _, thread := range labelsOf(&labels, time.Now(), threads...) {
		assert.Equal(t, model.Thread{ID: 7, JavaID: 21, Name: thread.Name}, thread)
		names[thread.Name]++
	}
	assert.Equal(t, tasks-1-firstLabels, names["task-*"])
	assert.Equal(t, 1, names["task-999"], "the busiest")
	steady := model.Thread{ID: 8, JavaID: 22, Name: "pool-1"}
	assert.Equal(t, []model.Thread{steady}, labelsOf(&labels, time.Now(), steady), "a thread with one name needs no quota")
}
