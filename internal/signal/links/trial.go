package links

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/tracer"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// A trial ends when enough samples have been in a span, or after its last round.
const (
	trialFrequency = 999
	trialRound     = 250 * time.Millisecond
	trialRounds    = 8
	trialSamples   = 100
)

// Try samples a JVM for up to two seconds, and reports how many of the samples in a span had their ids. It loads its own
// copy of the BPF programs.
func Try(ctx context.Context, process *discovery.Process) (finding signal.Finding, err error) {
	u, err := unwinder.Load(unwinder.Options{MaxDepth: 1, CPUFrequency: trialFrequency, Interval: time.Second, Spans: true})
	if err != nil {
		return finding, err
	}
	defer func() { err = errors.Join(err, u.Close()) }()
	jvm, err := observed.Open(ctx, observed.NewHost(observed.HostOptions{Unwinder: u, MaxDepth: 1}), process)
	if err != nil {
		return finding, err
	}
	defer func() { err = errors.Join(err, jvm.Close()) }()
	err = observed.Guard(func() error {
		err := sample(ctx, u, jvm)
		finding = findingOf(jvm)
		return err
	})
	return finding, err
}

func sample(ctx context.Context, u *unwinder.Unwinder, jvm *observed.JVM) error {
	if err := jvm.Watch(); err != nil {
		return err
	}
	for round := 0; round < trialRounds && inSpans(jvm.SpanReads()) < trialSamples; round++ {
		if err := jvm.FindTracer(tracer.Wanted{Spans: true}); err != nil {
			return err
		}
		time.Sleep(trialRound)
		counts, err := u.Collect()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, count := range counts {
			jvm.CountSpanRead(count.Key, count.Count)
		}
	}
	return nil
}

func findingOf(jvm *observed.JVM) signal.Finding {
	reads, finding := jvm.SpanReads(), signal.Finding{Name: Name}
	if inSpans(reads) == 0 {
		finding.Lacks = []string{fmt.Sprintf("proof: it has %s, but none of %d samples was in a span; try again under load", tracersOf(jvm), reads.Outside)}
		return finding
	}
	finding.From = fmt.Sprintf("%s: read in %s", tracersOf(jvm), shareRead(reads))
	if len(reads.Unread) == 0 {
		return finding
	}
	worst := slices.MaxFunc(slices.Collect(maps.Keys(reads.Unread)), func(a, b oops.Klass) int { return cmp.Compare(reads.Unread[a], reads.Unread[b]) })
	problem := fmt.Sprintf("read in %s; jvmtap does not know %s", shareRead(reads), cmp.Or(jvm.UnreadClass(worst), "a class that was being loaded"))
	if reads.Read == 0 {
		finding.Missing = errors.New(problem)
	} else {
		finding.Lacks = []string{"some ids: " + problem}
	}
	return finding
}

func inSpans(reads observed.SpanReads) int64 {
	samples := reads.Read
	for _, unread := range reads.Unread {
		samples += unread
	}
	return samples
}

// shareRead rounds down, so that 100% means all.
func shareRead(reads observed.SpanReads) string {
	return fmt.Sprintf("%d%% of %d samples in spans", 100*reads.Read/max(inSpans(reads), 1), inSpans(reads))
}
