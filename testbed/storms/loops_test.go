package storms

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var loops = []string{"classes", "lines", "odd", "crumbs", "phases"}

func TestLoopsKeepTheirSharesOfAllocation(t *testing.T) {
	jdks := jvmtest.All(t)
	rounds := 1
	if *full {
		rounds = len(jdks)
	}
	// The JDKs take turns at the loops.
	for round := range rounds {
		t.Run(fmt.Sprint("round ", round), func(t *testing.T) {
			var jvms []*jvmtest.JVM
			for i, loop := range loops {
				jvms = append(jvms, start(t, jdks[(round+i)%len(jdks)], loop, "-Xmx256m"))
			}
			checkLoops(t, jvms)
		})
	}
}

func checkLoops(t *testing.T, jvms []*jvmtest.JVM) {
	c := observe(t, len(jvms))
	for i, jvm := range jvms {
		jvm.Send(loops[i])
	}
	time.Sleep(40 * time.Second) // The shares are promised after this time, whatever else the machine does.
	for _, jvm := range jvms {
		jvm.Send("")
	}
	var truths []int64
	for i, jvm := range jvms {
		truths = append(truths, jvm.Truth(loops[i]))
	}
	c.Stop()
	for i, jvm := range jvms {
		name, profiles := loops[i]+" on "+jvm.JDK.String(), stored(t, c, loops[i], model.Alloc)
		var byInterval []string
		for _, p := range profiles {
			byInterval = append(byInterval, fmt.Sprintf("%.1f%% of %.0f MB", 100*sum(".major", p)/sum("", p), sum("", p)/1e6))
		}
		all := sum("", profiles...)
		major, minor := 100*sum(".major", profiles...)/all, 100*sum(".minor", profiles...)/all
		t.Logf("%s: major %.1f%%, minor %.1f%%, and %.1f%% of the bytes. By interval: %q", name, major, minor, 100*all/float64(truths[i]), byInterval)
		assert.InDelta(t, 75, major, 5, name)
		assert.InDelta(t, 25, minor, 5, name)
		assert.InEpsilon(t, truths[i], all, 0.15, name)
	}
}
