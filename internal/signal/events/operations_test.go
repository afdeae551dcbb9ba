package events

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

const requesterName = "jvm.vm_operation.requester.thread.name"

// endOperation ends the operation with this address, which ran from 5 to 9 ms, and returns its span.
func endOperation(t *testing.T, o *operations, address unwinder.Value) model.Span {
	o.ended(recordOn("VM Thread", 5*time.Millisecond, 9*time.Millisecond, address), "ThreadDump", true)
	spans, _ := o.out.Take()
	require.Len(t, spans, 1)
	return spans[0]
}

func TestAnOperationNamesTheThreadThatRequestedIt(t *testing.T) {
	o := newOperations(fakePlan(""))
	o.requested(recordOn("other", time.Millisecond, time.Millisecond, 0xb0))
	o.requested(recordOn("caller", 2*time.Millisecond, 2*time.Millisecond, 0xa0))
	span := endOperation(t, o, 0xa0)
	assert.Equal(t, 4*time.Millisecond, span.End.Sub(span.Start))
	assert.Subset(t, span.Attributes, []model.Attribute{
		model.Text("jvm.vm_operation.name", "ThreadDump"), model.Bool("jvm.vm_operation.at_safepoint", true), model.Text("thread.name", "VM Thread"),
		model.Text(requesterName, "caller"), model.Int("jvm.vm_operation.queue_time_ns", int64(3*time.Millisecond)),
	})
	assert.False(t, hasKey(endOperation(t, o, 0xa0).Attributes, requesterName), "a request serves one operation")
}

func TestAnOperationDoesNotGuessItsRequester(t *testing.T) {
	o := newOperations(fakePlan(""))
	o.requested(recordOn("next", 6*time.Millisecond, 6*time.Millisecond, 0xa0))
	assert.False(t, hasKey(endOperation(t, o, 0xa0).Attributes, requesterName), "a request from after its start")

	// USDT identifies an operation only by its name, which two requests can share.
	o.origin = fromUSDT
	o.requested(recordOn("first", time.Millisecond, time.Millisecond, 0xb0))
	o.requested(recordOn("second", 2*time.Millisecond, 2*time.Millisecond, 0xb0))
	assert.False(t, hasKey(endOperation(t, o, 0xb0).Attributes, requesterName), "one of two requests")
}

func TestRequestsThatAreNeverServedDropTheOldest(t *testing.T) {
	const requests = 1000
	o := newOperations(fakePlan(""))
	for i := range time.Duration(requests) {
		o.requested(recordOn("caller", i, i, unwinder.Value(1+i)))
	}
	assert.Len(t, o.requests, 256)
	assert.False(t, hasKey(endOperation(t, o, requests-256).Attributes, requesterName))
	assert.True(t, hasKey(endOperation(t, o, requests-255).Attributes, requesterName))
}

func TestAPauseIsHiddenBelowItsThresholdOrWithoutAConsumer(t *testing.T) {
	p := fakePlan("")
	p.settings.Threshold = time.Second
	hidden := func(took time.Duration) bool {
		return p.pauseSpan("jvm.safepoint", recordOn("VM Thread", 0, took), nil).hidden
	}
	assert.True(t, hidden(time.Second-1))
	assert.False(t, hidden(time.Second))
	p.wanted = false
	assert.True(t, hidden(time.Second))
}

// The wanted names are those that -Xlog:safepoint prints.
func TestOperationsAreNamedAsInTheJVMsLog(t *testing.T) {
	for symbol, want := range map[string]string{"_ZTV13VM_ThreadDump": "ThreadDump", "_ZTV25VM_G1CollectForAllocation": "G1CollectForAllocation", "main": "", "": ""} {
		assert.Equal(t, want, operationName(symbol))
	}
	for prose, want := range map[string]string{
		"Shenandoah Init Marking": "ShenandoahInitMark", "Shenandoah Final Mark and Start Evacuation": "ShenandoahFinalMarkStartEvac",
		"Shenandoah Init Update References": "ShenandoahInitUpdateRefs", "G1CollectFull": "G1CollectFull",
	} {
		assert.Equal(t, want, asLogged.Replace(prose))
	}
}
