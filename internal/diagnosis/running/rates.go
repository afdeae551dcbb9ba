package running

import (
	"context"
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Thresholds, per second. Those for alarms scale with the cores that the JVM uses, as a healthy server's rates do.
const (
	exceptionsAlarm, exceptionsNote = 100, 1
	allocationAlarm, allocationNote = 1 << 30, 16 << 20
)

const scaledUp = "its probe was over the budget, so only parts of the time were sampled; a higher --budget or probe_budget allows more"

// endsOfConnections are the exceptions by which servers learn that a client has gone.
var endsOfConnections = map[string]bool{
	"java.io.EOFException": true, "java.nio.channels.ClosedChannelException": true, "org.eclipse.jetty.io.EofException": true,
	"org.apache.catalina.connector.ClientAbortException": true, "io.netty.channel.StacklessClosedChannelException": true,
}

// isRoutine reports whether an exception is part of normal work: a connection's end, a class loader's search, or
// the stack that Netty keeps of some of its buffers.
func isRoutine(s *check.Sample) bool {
	if strings.Contains(s.Class, "netty.util.ResourceLeakDetector$") {
		return true
	}
	if endsOfConnections[s.Class] {
		return s.Site.Function == nil || frames.OriginOf(s.Site.Method()) != frames.Application
	}
	if s.Class != "java.lang.ClassNotFoundException" {
		return false
	}
	// A parent that lacks a class throws, and its child then looks for itself.
	loaders := 0
	for call := range frames.Calls(s.Stack) {
		if call.Method() == "java.lang.ClassLoader.loadClass" {
			loaders++
		}
	}
	return loaders > 2
}

// thrower returns a sample whose site is not in the constructors of the application's own exception.
func thrower(s *check.Sample) *check.Sample {
	thrown, outside := *s, 0
	for i, location := range s.Stack {
		for _, line := range location.Lines {
			if line.Function.Name == s.Class+".<init>" {
				outside = i
			}
		}
	}
	if outside == 0 {
		return s
	}
	inner := *s.Stack[outside]
	for i, line := range s.Stack[outside].Lines {
		if line.Function.Name == s.Class+".<init>" {
			inner.Lines = s.Stack[outside].Lines[i+1:]
		}
	}
	thrown.Site = frames.Blamed(append(model.Stack{&inner}, s.Stack[outside+1:]...))
	return &thrown
}

func judgeExceptions(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	p, err := s.Profile(ctx, model.Exceptions)
	if err != nil {
		if finding := throwingInCPU(ctx, s); finding != nil {
			return finding, nil
		}
		return nil, err
	}
	var thrown check.Samples
	for _, sample := range p.Samples {
		if sample := thrower(sample); !isRoutine(sample) {
			thrown = append(thrown, sample)
		}
	}
	count := thrown.Total()
	// The metric is exact, whereas the profile is sampled.
	if exact, _ := s.Metric(ctx, "jvm.exception.count"); exact != nil {
		count = exact.Rate() * p.Length().Seconds() * check.Ratio(thrown.Total(), p.Total())
	}
	rate := count / p.Length().Seconds()
	if rate < exceptionsNote {
		return nil, nil
	}
	title := fmt.Sprintf("%.0f exceptions are created each second, %.0f in all", rate, count)
	return describeRate(s, p, model.Exceptions, thrown, rate/(exceptionsAlarm*max(cores(ctx, s), 1)), title), nil
}

func judgeAllocation(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	p, err := s.Profile(ctx, model.Alloc)
	if err != nil {
		return nil, err
	}
	rate := p.Total() / p.Length().Seconds()
	if rate < allocationNote {
		return nil, nil
	}
	title := fmt.Sprintf("it allocates about %s a second", terminal.Bytes(int64(rate)))
	return describeRate(s, p, model.Alloc, p.Samples, rate/(allocationAlarm*max(cores(ctx, s), 1)), title), nil
}

func describeRate(s *check.Subject, p *check.Profile, profileType model.ProfileType, samples check.Samples, level float64, title string) *check.Finding {
	finding := check.AtLevel(level, title, s.View(profileType))
	finding.Look = s.Look(profileType)
	finding.Look.Search = samples.Top(check.ByMethod).Key
	samples.Describe(finding)
	p.MarkUnverified(finding)
	if len(p.Estimated) > 0 {
		finding.Estimates = append(finding.Estimates, scaledUp)
	}
	return finding
}
