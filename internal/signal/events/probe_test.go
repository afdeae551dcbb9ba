package events

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/elf/usdt"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestAUSDTHitBecomesALogOfItsArguments(t *testing.T) {
	p := fakePlan("java/lang/String")
	p.event = "hotspot:class__loaded"
	word := usdt.Arg{Kind: usdt.InRegister, Size: 8}
	specs := []usdt.Arg{word, word, {Kind: usdt.Unsupported}, {Kind: usdt.InRegister, Size: 4, Signed: true}}
	record := recordOn("main", 0, time.Second, textAt, 16, 99, 0xdead_ffff_ffff)
	record.Event.Text = []byte("java/lang/String")
	p.logHit(record, specs, familyOf(string(p.event)).texts)
	_, logs := p.out.Take()
	require.Len(t, logs, 1)
	assert.Equal(t, "java/lang/String -1", logs[0].Message, "a text's length, an unreadable argument and a register's upper half are left out")
	assert.Equal(t, epoch.Add(time.Second), logs[0].Time)
	assert.Equal(t, []model.Attribute{model.Text("usdt.arg0", "java/lang/String"), model.Int("usdt.arg3", -1)}, logs[0].Attributes[:2])
}

func TestTextsThatAreReadLateNeedTheFirstToBeUnchanged(t *testing.T) {
	p, arguments := fakePlan("a/Classmethod"), []unwinder.Value{textAt, 7, textAt + 7, 6}
	assert.Equal(t, []string{"a/Class", "method"}, p.probeTexts([]byte("a/Class"), arguments, []int{0, 2}))
	assert.Equal(t, []string{"b/Freed", ""}, p.probeTexts([]byte("b/Freed"), arguments, []int{0, 2}))
}

func TestAProbeThatNeedsAFlagIsRefusedWithoutIt(t *testing.T) {
	check := func(probe, flagValue string) error {
		p := fakePlan(flagValue)
		p.jvm.VM.Flags = map[string]remote.Address{"DTraceMethodProbes": textAt}
		p.checkGate(probe)
		return p.err
	}
	require.ErrorContains(t, check("hotspot:method__entry", "\x00"), "-XX:+DTraceMethodProbes")
	assert.NoError(t, check("hotspot:method__entry", "\x01"))
	assert.NoError(t, check("hotspot:method__compile__begin", "\x00"), "its name starts alike, and it always fires")
}
