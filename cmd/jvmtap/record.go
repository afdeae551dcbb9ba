package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/recording"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	defaultDirectory = "profiles"
	// defaultFrequency is out of step with timers that tick every 10 ms.
	defaultFrequency = 99
	exactUsage       = "make inlined methods exact in code compiled from now on; writes one flag's byte into a running JVM"
)

var recordable = []string{string(model.CPU), string(model.Alloc), string(model.Lock), string(model.Wall), string(model.Exceptions), string(model.NativeMemory)}

var profileChoices = strings.Join(recordable, ", ")

type recordFlags struct {
	profiles                        []string
	duration                        time.Duration
	frequency, wallFrequency, depth int
	budget                          int
	format, output                  string
	exact, spanLinks                bool
}

func recordCommand() *cobra.Command {
	var f recordFlags
	command := &cobra.Command{
		Use:   "record [JVM | -- PROGRAM [ARG...]]",
		Short: "Record profiles to pprof files or collapsed stacks",
		Long: `Record a running JVM for a while, or start a program and record it to its end. Ctrl-C, or the JVM's exit,
ends a recording early and keeps it.

Under sudo, the program runs as the user who called sudo, and the files are written as that user.
With a program, the exit code is the program's.`,
		Example: `  sudo jvmtap record 4242 --profile cpu,alloc --duration 1m && jvmtap view
  sudo jvmtap record checkout --format collapsed > checkout.folded
  sudo jvmtap record -- java -jar app.jar`,
		ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) error {
			launches := command.ArgsLenAtDash() >= 0
			if launches && (command.ArgsLenAtDash() > 0 || len(args) == 0) || !launches && len(args) > 1 {
				return failure(exitUsage, "give either one JVM, or -- and then a program")
			}
			if launches && !command.Flags().Changed("duration") {
				f.duration = 0
			}
			options, err := f.engineOptions(launches)
			if err != nil {
				return err
			}
			if launches {
				return f.recordProgram(args, options)
			}
			return f.recordJVM(command.Context(), args, options)
		},
	}
	flags := command.Flags()
	flags.StringSliceVarP(&f.profiles, "profile", "p", []string{string(model.CPU)}, "any of "+profileChoices)
	flags.DurationVarP(&f.duration, "duration", "d", 30*time.Second, "how long to record; 0, as with a program, is until the end")
	flags.IntVar(&f.frequency, "frequency", defaultFrequency, "cpu samples a second")
	flags.IntVar(&f.wallFrequency, "wall-frequency", 19, "wall samples a second, of every thread")
	flags.IntVar(&f.depth, "depth", defaultDepth, "the most frames of a stack")
	flags.IntVar(&f.budget, "budget", defaultBudget, budgetUsage)
	flags.BoolVar(&f.exact, "exact", false, exactUsage)
	flags.BoolVar(&f.spanLinks, "span-links", false, "label samples with the trace_id and span_id of the application's OpenTelemetry span")
	flags.StringVar(&f.format, "format", pprofFormat, "pprof or collapsed")
	flags.StringVarP(&f.output, "output", "o", "", "the folder for pprof (default ./"+defaultDirectory+"), or the file for collapsed (default standard output)")
	// These fail only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("profile", cobra.FixedCompletions(recordable, cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{pprofFormat, collapsedFormat}, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (f *recordFlags) engineOptions(launches bool) (engine.Options, error) {
	options := engine.Options{Interval: time.Second, MaxDepth: f.depth, ProbeBudget: float64(f.budget) / 100, SpanLinks: f.spanLinks}
	// A program gets the flag as it starts, and needs no write.
	options.ExactInlining = f.exact && !launches
	slices.Sort(f.profiles)
	f.profiles = slices.Compact(f.profiles)
	for _, name := range f.profiles {
		switch model.ProfileType(name) {
		case model.CPU:
			options.CPUFrequency = f.frequency
		case model.Wall:
			options.WallFrequency = f.wallFrequency
		case model.Alloc:
			options.Alloc = true
		case model.Lock:
			options.Lock = true
		case model.Exceptions:
			options.Exceptions = true
		case model.NativeMemory:
			options.Native = true
		default:
			return options, failure(exitUsage, "there is no profile %q; choose from %s", name, profileChoices)
		}
	}
	switch {
	case len(f.profiles) == 0:
		return options, failure(exitUsage, "--profile is empty; choose from %s", profileChoices)
	case f.format != pprofFormat && f.format != collapsedFormat:
		return options, failure(exitUsage, "there is no format %q; choose pprof or collapsed", f.format)
	case f.format == collapsedFormat && len(f.profiles) > 1:
		return options, failure(exitUsage, "collapsed stacks hold one profile; choose one, or --format pprof")
	case f.format == collapsedFormat && f.spanLinks:
		return options, failure(exitUsage, "collapsed stacks have no labels; leave out --span-links, or choose --format pprof")
	case f.format == collapsedFormat && launches && f.output == "":
		return options, failure(exitUsage, "standard output is the program's; name a file with --output")
	}
	return options, cmp.Or(checkDepth(f.depth), inRange("duration", f.duration, 0, longest), inRange("budget", f.budget, 0, 100),
		inRange("frequency", f.frequency, 1, engine.MaxFrequency), inRange("wall-frequency", f.wallFrequency, 1, engine.MaxFrequency))
}

func (f *recordFlags) recordJVM(ctx context.Context, args []string, options engine.Options) error {
	process, err := findJVM(args, toSample)
	if err != nil {
		return err
	}
	defer process.Close()
	out, err := f.openOutput()
	if err != nil {
		return err
	}
	var recorded recording.Recording
	s, err := attach(ctx, process, options, recorded.Add)
	if err != nil {
		return err
	}
	say("recording %s; Ctrl-C ends early and keeps the profile", title(process.Resource))
	await(ctx, process.Done(), f.duration, func() string { return fmt.Sprintf("%d stacks", recorded.Stacks()) })
	closeErr := s.close()
	paths, err := out.save(&recorded)
	for _, path := range paths {
		fmt.Println(terminal.Safe(path))
	}
	return errors.Join(err, closeErr)
}

func (f *recordFlags) recordProgram(args []string, options engine.Options) error {
	if err := require(toSample); err != nil {
		return err
	}
	out, err := f.openOutput()
	if err != nil {
		return err
	}
	program, err := startHeld(args, out.caller, f.exact)
	if err != nil {
		return err
	}
	var recorded recording.Recording
	s, err := startSession(program.pid(), options, recorded.Add)
	if err != nil {
		program.abandon()
		return err
	}
	program.release()
	await(context.Background(), program.ended, f.duration, nil)
	err = s.close()
	if recorded.Report().Resource.PID == 0 {
		err = errors.Join(err, fmt.Errorf("nothing was recorded: %q ended before its JVM could be read, or did not run a JVM in its own process; a script must exec java", args[0]))
	} else {
		paths, saveErr := out.save(&recorded)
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
