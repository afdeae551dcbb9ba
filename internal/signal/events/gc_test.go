package events

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestALostBeginOrEndGivesNoCollection(t *testing.T) {
	traces, drops := newTraces()
	const manager = 0x1000
	m := &managers{
		plan: &plan{source: &source{out: *traces.out}}, begun: map[unwinder.Value]unwinder.Event{},
		GCLayout: mempool.GCLayout{Managers: []mempool.GCManager{{Address: manager, Name: "Copy"}}},
	}
	hit := func(number unwinder.Value, at time.Duration) *unwinder.Record {
		event := &unwinder.Event{Begin: epoch.Add(at), End: epoch.Add(at)}
		event.Arguments[gcManager], event.Arguments[gcCounts], event.Arguments[gcNumber] = manager, 1, number
		return &unwinder.Record{Event: event}
	}
	end := func(record *unwinder.Record) { m.end(record, &record.Event.Arguments) }

	end(hit(1, time.Second))
	m.begin(hit(2, 2*time.Second))
	end(hit(3, 9*time.Second))
	assert.Equal(t, map[string]int{droppedUnpaired: 2}, drops)
	assert.Empty(t, m.collections)

	m.begin(hit(4, 10*time.Second))
	end(hit(4, 11*time.Second))
	assert.Equal(t, []model.GCDurations{{
		Name: "Copy", Action: "end of minor GC", Buckets: [...]int64{0, 0, 1, 0, 0}, Sum: time.Second, Min: time.Second, Max: time.Second,
	}}, m.collections)
}
