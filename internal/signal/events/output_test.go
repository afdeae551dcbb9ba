package events

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

func TestThreadAttributesGiveJavasIDAndTheKernels(t *testing.T) {
	osID := model.Int("thread.os.id", 7)
	assert.ElementsMatch(t, []model.Attribute{osID}, model.Thread{ID: 7}.Attributes(""), "what is unknown is left out")
	assert.ElementsMatch(t, []model.Attribute{osID, model.Int("thread.id", 1), model.Text("thread.name", "main")},
		model.Thread{ID: 7, JavaID: 1, Name: "main"}.Attributes(""))
	assert.ElementsMatch(t, []model.Attribute{osID, model.Int("thread.id", 40), model.Bool("thread.virtual", true)},
		model.Thread{ID: 7, VirtualID: 40}.Attributes(""))
}

func TestAFloodOfOneLogIsCountedAndSparesTheOthers(t *testing.T) {
	p, record, dropped := fakePlan(""), recordOn("main", 0, 0), 0
	p.out.Drop = func(_ string, count int) { dropped += count }
	for range signal.MaxRecords + 3 {
		p.log(record, model.Log{Name: "jvm.class.load"})
	}
	p.log(record, model.Log{Name: "jvm.out_of_memory"})
	_, logs := p.out.Take()
	require.Len(t, logs, signal.MaxRecords+1)
	assert.Equal(t, "jvm.out_of_memory", logs[signal.MaxRecords].Name)
	assert.Equal(t, 3, dropped)
}

// The wanted actions are those of GarbageCollectionNotificationInfo.getGcAction.
func TestCollectorsHaveTheirNotificationsActions(t *testing.T) {
	for manager, want := range map[string]string{
		"G1 Young Generation": "end of minor GC", "ParNew": "end of minor GC", "G1 Old Generation": "end of major GC", "PS MarkSweep": "end of major GC",
		"G1 Concurrent GC": "end of concurrent GC pause", "ZGC Major Cycles": "end of GC cycle", "Shenandoah Pauses": "end of GC pause",
	} {
		assert.Equal(t, want, usualAction(manager), manager)
	}
}

func TestPoolNamesBecomeAttributeKeys(t *testing.T) {
	var n node
	n.addPool("CodeHeap 'non-profiled nmethods'", 5, 3)
	n.addPool("", 1, 1)
	const key = "jvm.gc.pool.codeheap_non_profiled_nmethods"
	assert.Equal(t, []model.Attribute{model.Int(key+".before", 5), model.Int(key+".after", 3)}, n.Attributes)
}
