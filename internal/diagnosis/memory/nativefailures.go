package memory

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
)

// shortage is a kind of memory outside the heap that an OutOfMemoryError can be for.
type shortage struct {
	// thrower starts the name of a method under which such an error is made.
	thrower, what string
	cause         check.Name
}

var shortages = []shortage{
	{"java.nio.Bits.reserveMemory", "direct buffers", "direct_buffers"},
	{"io.netty.util.internal.PlatformDependent.incrementMemoryCounter", "Netty's direct buffers", "direct_buffers"},
	{"java.lang.Thread.start", "a new thread", "thread_leak"},
	{"jdk.internal.misc.Unsafe.allocateMemory", "native memory", check.NativeGrowth},
	{"sun.misc.Unsafe.allocateMemory", "native memory", check.NativeGrowth},
}

// wholeFrames is the frames a second up to which the exceptions profile is taken to have every stack. It is thinned from twice that.
const wholeFrames = 400

// shortageOf returns what a sample of exceptions says has run out, or the zero value. A program may also make an
// OutOfMemoryError just to have one ready, so the class alone says nothing.
func shortageOf(s *check.Sample) shortage {
	if s.Class != "java.lang.OutOfMemoryError" && !strings.HasSuffix(s.Class, ".OutOfDirectMemoryError") {
		return shortage{}
	}
	for call := range frames.Calls(s.Stack) {
		for _, known := range shortages {
			if strings.HasPrefix(call.Method(), known.thrower) {
				return known
			}
		}
	}
	return shortage{}
}

// judgeNativeFailures finds the OutOfMemoryErrors that the JVM does not report as it does those of the heap and the metaspace.
// They are made like any other exception.
func judgeNativeFailures(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	p, err := s.Profile(ctx, model.Exceptions)
	if err != nil {
		return nil, fmt.Errorf("an OutOfMemoryError for direct buffers or threads shows only among the exceptions, and %w", err)
	}
	failures := p.Where(func(sample *check.Sample) bool { return shortageOf(sample) != shortage{} })
	if len(failures) == 0 {
		return nil, checkEachSeen(p)
	}
	main := failures.Top(func(sample *check.Sample) string { return shortageOf(sample).what })
	title := fmt.Sprintf("it threw %s for %s", check.Counted(max(int64(main.Total()), 1), "OutOfMemoryError"), main.Key)
	finding := check.AtLevel(1, title, s.Command("memory"))
	finding.Look, finding.CausedBy = s.Look(model.Exceptions), []check.Claim{{Check: shortageOf(main.Samples[0]).cause}}
	finding.Look.Search = main.Samples[0].Class
	main.Describe(finding)
	if checkEachSeen(p) != nil {
		finding.Estimates = append(finding.Estimates, "their number, since only some exceptions were recorded")
	}
	return finding, nil
}

// checkEachSeen fails if the profile of exceptions may have missed a rare one.
func checkEachSeen(p *check.Profile) error {
	walked := 0.0
	for _, sample := range p.Samples {
		walked += sample.Value * float64(len(sample.Stack))
	}
	if len(p.Estimated) > 0 || walked > wholeFrames*p.Length().Seconds() {
		return errors.New("exceptions were too frequent for each to be recorded; search the application's log for OutOfMemoryError")
	}
	return nil
}
