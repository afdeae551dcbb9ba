package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	// defaultFrequency is chosen not to synchronise with timers that tick every 10 ms.
	defaultFrequency = 99
	// defaultThreshold is that of the events of waits in the JDK's profile.jfc.
	defaultThreshold = 10 * time.Millisecond
	exactUsage       = "make inlined methods exact in code compiled from now on; writes one flag's byte into a running JVM"
)

// profileTypes names the profiles that record can take.
var profileTypes = func() (names []string) {
	for _, info := range model.ProfileTypes {
		if info.Recordable {
			names = append(names, string(info.Type))
		}
	}
	return names
}()

// pauses is not a profile, but --profile accepts it: it selects the spans of safepoints, VM operations and collections.
const pauses = "pauses"

// recordable is all that --profile may name.
var recordable = append(slices.Clone(profileTypes), pauses)

var profileChoices = strings.Join(recordable, ", ")

type recordFlags struct {
	profiles                        []string
	duration, threshold             time.Duration
	frequency, wallFrequency, depth int
	budget                          int
	format, output                  string
	exact, spanLinks, idle          bool
	endpoints                       endpointFlags
	// launches is whether the arguments are a program.
	launches bool
}

func recordCommand() *cobra.Command { return new(recordFlags).command() }

// command returns the record command, which fills in f.
func (f *recordFlags) command() *cobra.Command {
	command := &cobra.Command{
		Use:   "record [JVM | -- PROGRAM [ARG...]]",
		Short: "Record profiles to pprof files, one web page, a JFR file or collapsed stacks",
		Long: `Record a running JVM for a while, or start a program and record it to its end. Ctrl-C, or the JVM's exit,
ends a recording early and keeps it.

A page has the viewer's timeline and flame graph, and opens offline.
A JFR file opens in Mission Control and other Java tools. It has an event for each wait from --threshold.
The time in which threads wait for work is left out of off_cpu, unless you add --idle.

Under sudo, the program runs as the user who called sudo, and the files are written as that user, who alone may read them.
A recording that fails leaves an earlier file of the same name as it was.
With a program, the exit code is the program's.`,
		Example: `  sudo jvmtap record 4242 --profile cpu,alloc --duration 1m && jvmtap view
  sudo jvmtap record checkout --profile off_cpu,lock_owner
  sudo jvmtap record checkout -o incident.html
  sudo jvmtap record checkout -o checkout.jfr
  sudo jvmtap record checkout --format collapsed > checkout.folded
  sudo jvmtap record -- java -jar app.jar`,
		ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) error {
			f.launches = command.ArgsLenAtDash() >= 0
			if f.launches && (command.ArgsLenAtDash() > 0 || len(args) == 0) || !f.launches && len(args) > 1 {
				return failure(exitUsage, "give either one JVM, or -- and then a program")
			}
			plan, err := f.plan(command.Flags().Changed)
			if err != nil {
				return err
			}
			if f.launches {
				return f.recordProgram(args, plan)
			}
			return f.recordJVM(command.Context(), args, plan)
		},
	}
	flags := command.Flags()
	flags.StringSliceVarP(&f.profiles, "profile", "p", formats[0].defaults, profileUsage())
	flags.DurationVarP(&f.duration, "duration", "d", 30*time.Second, "how long to record; 0, as with a program, is until the end")
	flags.IntVar(&f.frequency, "frequency", defaultFrequency, "cpu samples a second")
	flags.IntVar(&f.wallFrequency, "wall-frequency", 19, "wall samples a second, of every thread")
	flags.IntVar(&f.depth, "depth", defaultDepth, "the most frames of a stack")
	flags.IntVar(&f.budget, "budget", defaultBudget, budgetUsage)
	flags.DurationVar(&f.threshold, "threshold", defaultThreshold, "for jfr, the shortest wait that is an event")
	flags.BoolVar(&f.idle, "idle", false, "keep the time in which threads wait for work in off_cpu")
	flags.BoolVar(&f.exact, "exact", false, exactUsage)
	flags.BoolVar(&f.spanLinks, "span-links", false, "label samples with the trace_id and span_id of the application's OpenTelemetry span")
	f.endpoints.register(flags, "label samples with their request's endpoint; in collapsed stacks it is the root frame")
	flags.StringVar(&f.format, "format", formats[0].name, formatUsage())
	flags.StringVarP(&f.output, "output", "o", "", outputUsage())
	// These fail only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("profile", cobra.FixedCompletions(recordable, cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formatNames(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

// recordPlan is what to observe, and how and where to write it.
type recordPlan struct {
	options engine.Options
	format  format
	to      destination
}

// plan fills in the flags that were not given, whose defaults depend on the others, and checks them all.
func (f *recordFlags) plan(given func(flag string) bool) (plan recordPlan, err error) {
	if plan.to, err = newDestination(f.output); err != nil {
		return plan, err
	}
	if !given("format") {
		plan.format = impliedFormat(plan.to.path)
	} else if plan.format, err = namedFormat(f.format); err != nil {
		return plan, err
	}
	if !given("profile") {
		f.profiles = plan.format.defaults
	}
	if f.launches && !given("duration") {
		f.duration = 0
	}
	f.profiles = slices.Compact(slices.Sorted(slices.Values(f.profiles)))
	if given("threshold") && plan.format.name != jfrFormat.name {
		return plan, failure(exitUsage, "%s has waits of every length; leave out --threshold, or choose --format jfr", plan.format.name)
	}
	plan.to.profiles, plan.to.threshold = f.profiles, f.threshold
	plan.options, err = f.engineOptions(plan.format)
	return plan, err
}

func (f *recordFlags) engineOptions(format format) (engine.Options, error) {
	options := engine.Options{Interval: time.Second, MaxDepth: f.depth, ProbeBudget: float64(f.budget) / 100, SpanLinks: f.spanLinks}
	options.Endpoints = f.endpoints.wanted()
	// A program gets the flag as it starts, and needs no write.
	options.ExactInlining = f.exact && !f.launches
	if len(f.profiles) == 0 {
		return options, failure(exitUsage, "--profile is empty; choose from %s", strings.Join(format.holds, ", "))
	}
	for _, name := range f.profiles {
		if err := format.checkHolds(name); err != nil {
			return options, err
		}
		switch model.ProfileType(name) {
		case model.CPU:
			options.CPUFrequency = f.frequency
		case model.Wall:
			options.WallFrequency = f.wallFrequency
		case model.Alloc:
			options.Alloc = true
		case model.Lock:
			options.Lock = true
		case model.OffCPU:
			options.OffCPU = true
		case model.LockOwner:
			// An owner that runs is seen only in CPU samples.
			options.LockOwner, options.CPUFrequency = true, f.frequency
		case model.Exceptions:
			options.Exceptions = true
		case model.NativeMemory:
			options.Native = true
		case pauses:
			options.Spans = true
			options.Events = map[model.EventName]model.EventOptions{model.Safepoint: {}, model.VMOperation: {}, model.GC: {}}
		}
	}
	if f.idle && !options.OffCPU {
		return options, failure(exitUsage, "only off_cpu has idle time; add it to --profile, or leave out --idle")
	}
	if format.prepare != nil {
		if err := format.prepare(f, &options); err != nil {
			return options, err
		}
	}
	return options, cmp.Or(checkDepth(f.depth), inRange("duration", f.duration, 0, longest), inRange("budget", f.budget, 0, 100),
		inRange("threshold", f.threshold, 0, longest),
		inRange("frequency", f.frequency, 1, engine.MaxFrequency), inRange("wall-frequency", f.wallFrequency, 1, engine.MaxFrequency))
}

// selected returns a report without what was not asked for: idle time, other endpoints, and a profile that only serves
// another.
func (f *recordFlags) selected(report model.Report) model.Report {
	all := report.Profiles
	report.Profiles = nil
	for _, profile := range all {
		if profile.Type == model.OffCPU && !f.idle {
			profile.Samples = slices.DeleteFunc(slices.Clone(profile.Samples), func(s model.Sample) bool { return s.Wait.Cause == model.CauseIdle })
		}
		if slices.Contains(f.profiles, string(profile.Type)) {
			report.Profiles = append(report.Profiles, profile)
		}
	}
	return f.endpoints.filter(report)
}

func (f *recordFlags) recordJVM(ctx context.Context, args []string, plan recordPlan) error {
	process, err := findJVM(args, toSample)
	if err != nil {
		return err
	}
	defer process.Close()
	out, err := plan.to.open(plan.format)
	if err != nil {
		return err
	}
	s, err := attach(ctx, process, plan.options, func(report model.Report) { out.Add(f.selected(report)) })
	if err != nil {
		return err
	}
	say("recording %s; Ctrl-C ends early and keeps the profile", title(process.Resource))
	await(ctx, process.Done(), f.duration, out.Progress)
	closeErr := s.close()
	paths, err := withProgress("saving", out.Save)
	for _, path := range paths {
		fmt.Println(terminal.Safe(path))
	}
	return errors.Join(err, closeErr)
}

func (f *recordFlags) recordProgram(args []string, plan recordPlan) error {
	if err := requireCapabilities(toSample); err != nil {
		return err
	}
	out, err := plan.to.open(plan.format)
	if err != nil {
		return err
	}
	program, err := startHeld(args, plan.to.caller, f.exact)
	if err != nil {
		return err
	}
	var reported atomic.Bool
	s, err := startSession(program.pid(), plan.options, func(report model.Report) {
		reported.Store(true)
		out.Add(f.selected(report))
	})
	if err != nil {
		program.abandon()
		return err
	}
	program.release()
	await(context.Background(), program.ended, f.duration, nil)
	err = s.close()
	if !reported.Load() {
		err = errors.Join(err, fmt.Errorf("nothing was recorded: %q ended before its JVM could be read, or did not run a JVM in its own process; a script must exec java", args[0]))
	} else {
		paths, saveErr := out.Save()
		for _, path := range paths {
			say("wrote %s", path)
		}
		err = errors.Join(err, saveErr)
	}
	code := program.wait()
	if code == exitOK {
		return err
	}
	if err != nil && code != exitCannotRun {
		say("%s", oneLine(err))
	}
	return silentExit(code)
}
