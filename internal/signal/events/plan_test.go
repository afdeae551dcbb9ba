package events

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
)

func TestAnOptionalDetailThatFailsLeavesNoSiteBehind(t *testing.T) {
	p := fakePlan("")
	addSite := func() {
		p.add(hooks.Found{Sites: make([]probesite.Site, 1)}, func(int) action { return p.instant(nil) })
	}
	addSite()
	assert.False(t, p.optional("the cause", func() {
		addSite()
		p.fail(errors.New("no symbol"))
		p.fail(errors.New("a consequence"))
	}))
	assert.True(t, p.optional("the sizes", addSite))
	require.NoError(t, p.err)
	assert.Len(t, p.sites, 2)
	assert.Equal(t, []int{0, 1}, p.counted)
	assert.Equal(t, []string{"the cause: no symbol"}, p.lacks)

	p.fail(io.EOF)
	assert.False(t, p.optional("anything", addSite))
	assert.Equal(t, io.EOF, p.err, "an optional detail must not hide a failure of the event itself")
}

func TestAnEventWithoutAConsumerIsCountedAndNotSent(t *testing.T) {
	p := fakePlan("")
	p.settings.Threshold = time.Second
	for _, wanted := range []bool{true, false} {
		p.wanted = wanted
		end := p.end(nil)
		assert.True(t, end.counted)
		assert.Equal(t, wanted, end.Emit)
		assert.Equal(t, time.Second, end.Threshold)
	}
}

func TestAFailedClassInitializationIgnoresTheThreshold(t *testing.T) {
	p := fakePlan("")
	p.settings.Threshold = time.Second
	assert.Equal(t, time.Second, p.initEnd(initialized).Threshold)
	for _, how := range []outcome{threw, erroneous, superFailed} {
		assert.Zero(t, p.initEnd(how).Threshold, how.name)
	}
}
