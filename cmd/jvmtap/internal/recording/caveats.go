package recording

import (
	"fmt"
	"slices"
	"sync"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Caveats collects what a user must know about a recording's profiles, since most formats have no place to say it. It is
// safe for concurrent use, and its zero value is empty.
type Caveats struct {
	mu    sync.Mutex
	lines []string
}

// Note takes an interval.
func (c *Caveats) Note(report model.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, profile := range report.Profiles {
		if profile.SampledShare() < 1 {
			c.add(fmt.Sprintf("the %s profile is an estimate: its probes were on for a share of the time, and it is scaled up; "+
				"--budget 0 counts everything, and slows the JVM", profile.Type))
		}
		if slices.Contains(profile.Attributes, model.Bool(model.AllocUnverifiedKey, true)) {
			c.add("the alloc profile is an estimate: " + model.AllocUnverifiedNote)
		}
		if slices.Contains(profile.Attributes, model.Bool(model.VirtualMissingKey, true)) {
			c.add(model.VirtualMissingNote)
		}
	}
}

func (c *Caveats) add(line string) {
	if !slices.Contains(c.lines, line) {
		c.lines = append(c.lines, line)
	}
}

// Lines returns each caveat once.
func (c *Caveats) Lines() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.lines)
}
