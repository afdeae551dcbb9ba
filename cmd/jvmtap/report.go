package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/costs"
	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/period"
	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/watch"
	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

type reportFlags struct {
	duration  time.Duration
	budget    int
	directory string
	period    period.Flags
	pid       int64
	asJSON    bool
}

func reportCommand() *cobra.Command {
	var f reportFlags
	command := &cobra.Command{
		Use:   "report [JVM or SERVICE]",
		Short: "Say what to look at first, in a running JVM or in stored profiles",
		Long: `Say where the threads' time went, what changed, and what is wrong, with each cause before its symptoms.

It watches a running JVM for a while; Ctrl-C, or the JVM's exit, ends that early and still reports. With --directory
or a range it reads the pprof exporter's folder instead, and needs neither root nor the JVM. Without a range it takes
all that is stored, and judges the worst minutes by themselves.

Alarms come first, each with its evidence and the next command to run. A check that could not be made is listed with
its reason. The exit code is 0 with or without alarms; --json has a verdict.`,
		Example: `  sudo jvmtap report checkout
  sudo jvmtap report 4242 --duration 2m --json | jq .verdict
  jvmtap report checkout --directory /var/lib/jvmtap/profiles --last 12h`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, given := command.Context(), command.Flags().Changed
			if slices.ContainsFunc([]string{"directory", "last", "from", "to", "pid"}, given) {
				if given("duration") || given("budget") {
					return failure(exitUsage, "--duration and --budget are for a running JVM; for stored profiles give --last, or --from and --to")
				}
				return f.read(ctx, cmp.Or(args...))
			}
			if err := cmp.Or(inRange("duration", f.duration, time.Second, time.Hour), inRange("budget", f.budget, 0, 100)); err != nil {
				return err
			}
			return withJVM(ctx, args, toSample, func(jvm *observed.JVM) error { return f.watch(ctx, jvm) })
		},
	}
	flags := command.Flags()
	flags.DurationVarP(&f.duration, "duration", "d", 30*time.Second, "how long to watch")
	flags.IntVar(&f.budget, "budget", defaultBudget, budgetUsage)
	flags.StringVar(&f.directory, "directory", defaultDirectory, "read this `folder` of profiles, and watch no JVM")
	f.period.Register(flags)
	flags.Int64Var(&f.pid, "pid", 0, "of a stored service's JVMs, take only this one")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return command
}

func (f *reportFlags) watch(ctx context.Context, jvm *observed.JVM) error {
	options := watch.Options(defaultFrequency, f.duration)
	options.MaxDepth, options.ProbeBudget = defaultDepth, float64(f.budget)/100
	w, _ := withProgress("reading the threads", func() (*watch.Watch, error) {
		return watch.Begin(ctx, jvm, dumper.Options{StartPatience: startPatience, DebugDirs: debugDirs}), nil
	})
	s, err := attach(ctx, jvm.Process, options, w.Add)
	if err != nil {
		return err
	}
	say("watching %s for %s; Ctrl-C ends early and still reports", title(jvm.Resource), f.duration)
	await(ctx, jvm.Process.Done(), f.duration, func() string { return "" })
	closeErr := s.close()
	// Ctrl-C ends the watch, not the report.
	result, err := w.Diagnose(context.WithoutCancel(ctx))
	if err != nil {
		return errors.Join(err, closeErr)
	}
	return errors.Join(f.write(result), closeErr)
}

func (f *reportFlags) read(ctx context.Context, name string) error {
	if err := f.period.Check(); err != nil {
		return failure(exitUsage, "%s", err)
	}
	catalog, err := store.Discover(f.directory)
	if err != nil {
		return err
	}
	service, err := findService(catalog, name)
	if err != nil {
		return err
	}
	request := diagnosis.Request{Service: service.Name, Range: f.period.Range(service.Range).Within(service.Range), Directory: f.directory}
	request.JVM.PID = f.pid
	if request.Length() == 0 {
		return failure(exitUsage, "the range is empty; %s has data %s", service.Name, costs.Period(service.Range))
	}
	result, err := diagnosis.Diagnose(ctx, catalog, request)
	switch {
	case err != nil:
		return err
	case len(result.JVMs) == 0:
		return failure(exitUsage, "no such JVM was observed in this range; %s has data %s", service.Name, costs.Period(service.Range))
	}
	return f.write(result)
}

func (f *reportFlags) write(result *diagnosis.Result) error {
	if f.asJSON {
		return terminal.WriteJSON(os.Stdout, result)
	}
	return result.WriteText(os.Stdout)
}
