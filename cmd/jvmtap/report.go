package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/triage"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

type reportFlags struct {
	duration time.Duration
	budget   int
	asJSON   bool
}

func reportCommand() *cobra.Command {
	var f reportFlags
	command := &cobra.Command{
		Use:   "report [JVM]",
		Short: "Watch a JVM, and say what to look at first",
		Long: `Watch a JVM for a while, and rank what is wrong with it: a deadlock or other hang, memory near a limit or growing
outside the heap, a container's CPU quota, pauses, lock waits, exceptions, allocation, and the hottest code.

Alarms come first, and then what is merely worth knowing. Each has its evidence and the next command to run.
A check that could not be made is listed with its reason. Ctrl-C, or the JVM's exit, ends the watch early and
still reports. The exit code is 0 with or without alarms; --json has a verdict.`,
		Example: "  sudo jvmtap report checkout\n  sudo jvmtap report 4242 --duration 2m --json | jq .verdict",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(inRange("duration", f.duration, time.Second, time.Hour), inRange("budget", f.budget, 0, 100)); err != nil {
				return err
			}
			return withJVM(command.Context(), args, toSample, func(jvm *observed.JVM) error { return f.report(command.Context(), jvm) })
		},
	}
	flags := command.Flags()
	flags.DurationVarP(&f.duration, "duration", "d", 30*time.Second, "how long to watch")
	flags.IntVar(&f.budget, "budget", defaultBudget, budgetUsage)
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return command
}

func (f *reportFlags) report(ctx context.Context, jvm *observed.JVM) error {
	process, watch := jvm.Process, triage.NewWatch(triage.Describe(jvm))
	readProcess := func() {
		if proc, err := process.Proc(); err == nil {
			watch.AddReading(triage.Read(proc))
		}
	}
	options := triage.Options(defaultFrequency)
	// Growth takes several reports, even of the shortest run.
	options.Interval, options.MaxDepth, options.ProbeBudget = min(f.duration/4, time.Second), defaultDepth, float64(f.budget)/100
	first := dumpThreads(ctx, process)
	s, err := attach(ctx, process, options, func(report model.Report) {
		watch.Add(report)
		readProcess()
	})
	if err != nil {
		return err
	}
	readProcess()
	say("watching %s for %s; Ctrl-C ends early and still reports", title(jvm.Resource), f.duration)
	await(ctx, process.Done(), f.duration, func() string { return "" })
	closeErr := s.close()
	watch.SetDumps(first, dumpThreads(context.WithoutCancel(ctx), process))
	result := watch.Judge(s.engine.Stats().Dropped)
	if f.asJSON {
		return errors.Join(terminal.WriteJSON(os.Stdout, result), closeErr)
	}
	return errors.Join(result.WriteText(os.Stdout), closeErr)
}

func dumpThreads(ctx context.Context, process *discovery.Process) triage.Threads {
	// A finding names only the innermost frames, and both dumps are kept.
	const depth = 256
	select {
	case <-process.Done():
		return triage.Threads{Err: discovery.ErrNoProcess}
	default:
		threads, err := withProgress("reading the threads", func() (*threaddump.Dump, error) {
			return dumper.Take(ctx, process, dumper.Options{MaxDepth: depth, StartPatience: startPatience, DebugDirs: debugDirs})
		})
		return triage.Threads{Dump: threads, Err: err}
	}
}
