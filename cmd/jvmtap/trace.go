package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/eventlog"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/internal/signal/events"
	"github.com/jvmtap/jvmtap/internal/signal/waiting"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// allWaits is the name, accepted like an event's, for the waits of every cause but idle.
const allWaits = string(model.OffCPU)

type traceFlags struct {
	model.EventOptions
	duration     time.Duration
	budget       int
	list, asJSON bool
	// waitThreshold is Threshold, with a default for allWaits.
	waitThreshold time.Duration
}

func traceCommand() *cobra.Command {
	var f traceFlags
	command := &cobra.Command{
		Use:   "trace [JVM] EVENT...",
		Short: "Print events as they happen",
		Long: `Print events until Ctrl-C or the JVM's exit. An EVENT is any USDT probe as provider:name, or one of:

  ` + strings.Join(eventNames(), " ") + `

off_cpu prints every wait of ` + defaultThreshold.String() + ` or more, or from --threshold, with its cause, its peer or folder, and a
lock's owner. It leaves out threads that wait for work.`,
		Example: `  sudo jvmtap trace 4242 safepoint vm_operation gc
  sudo jvmtap trace checkout monitor --threshold 10ms --stack
  sudo jvmtap trace checkout off_cpu --threshold 100ms
  sudo jvmtap trace 4242 hotspot:class__loaded
  sudo jvmtap trace 4242 --list`,
		ValidArgsFunction: func(command *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			jvms, directive := completeJVM(command, args, prefix)
			return append(jvms, eventNames()...), directive
		},
		RunE: func(command *cobra.Command, names []string) error {
			var target []string
			if len(names) > 0 && !isEvent(names[0]) {
				target, names = names[:1], names[1:]
			}
			if unknown := slices.IndexFunc(names, func(name string) bool { return !isEvent(name) }); unknown >= 0 {
				return failure(exitUsage, "there is no event %q", names[unknown])
			}
			if f.list == (len(names) > 0) {
				return failure(exitUsage, "give either events, such as gc, or --list")
			}
			if err := cmp.Or(inRange("threshold", f.Threshold, 0, longest), inRange("duration", f.duration, 0, longest), inRange("budget", f.budget, 0, 100)); err != nil {
				return err
			}
			f.waitThreshold = defaultThreshold
			if command.Flags().Changed("threshold") {
				f.waitThreshold = f.Threshold
			}
			if f.list {
				return withJVM(command.Context(), target, toRead, f.listEvents)
			}
			return withJVM(command.Context(), target, toSample, func(jvm *observed.JVM) error { return f.trace(command.Context(), jvm, names) })
		},
	}
	flags := command.Flags()
	flags.BoolVar(&f.Stack, "stack", false, "add the Java stack")
	flags.DurationVar(&f.Threshold, "threshold", 0, "leave out events shorter than this")
	flags.DurationVarP(&f.duration, "duration", "d", 0, "stop after this long")
	flags.IntVar(&f.budget, "budget", defaultBudget, budgetUsage)
	flags.BoolVar(&f.list, "list", false, "list the events and USDT probes that this JVM offers")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON, one event a line")
	return command
}

func eventNames() []string {
	var names []string
	for _, name := range engine.EventNames() {
		names = append(names, string(name))
	}
	return append(names, allWaits)
}

// checkEvents says which of eventNames a JVM can give.
func checkEvents(jvm *observed.JVM) []signal.Finding {
	findings := engine.CheckEvents(jvm)
	for _, finding := range waiting.Signal.Check(jvm) {
		if finding.Name == allWaits {
			findings = append(findings, finding)
		}
	}
	return findings
}

func isProbe(name string) bool {
	// The service name of a JVM without a main class has a colon too.
	return strings.Contains(name, ":") && !strings.HasPrefix(name, "unknown_service:")
}

func isEvent(name string) bool { return isProbe(name) || slices.Contains(eventNames(), name) }

type offeredEvent struct {
	Name    string `json:"name"`
	Source  string `json:"source,omitempty"`
	Missing string `json:"missing,omitempty"`
}

func (f *traceFlags) listEvents(jvm *observed.JVM) error {
	var offered []offeredEvent
	for _, finding := range checkEvents(jvm) {
		event := offeredEvent{Name: finding.Name, Source: finding.From}
		if finding.Missing != nil {
			event.Missing = finding.Missing.Error()
		}
		offered = append(offered, event)
	}
	for _, probe := range events.Available(jvm).USDT {
		event := offeredEvent{Name: probe, Source: "USDT"}
		if err := events.CheckProbe(jvm, probe); err != nil {
			event = offeredEvent{Name: probe, Missing: err.Error()}
		}
		offered = append(offered, event)
	}
	if f.asJSON {
		return terminal.WriteJSON(os.Stdout, offered)
	}
	rows := [][]string{{"EVENT", "SOURCE"}}
	for _, event := range offered {
		rows = append(rows, []string{event.Name, cmp.Or(event.Source, "none: "+event.Missing)})
	}
	return terminal.WriteTable(os.Stdout, rows)
}

// engineOptions returns the options for a trace. It refuses an event that the JVM does not support, whose silence would
// look like an absence of events.
func (f *traceFlags) engineOptions(jvm *observed.JVM, names []string) (engine.Options, error) {
	options := engine.Options{
		Interval: 100 * time.Millisecond, MaxDepth: defaultDepth, ProbeBudget: float64(f.budget) / 100,
		Spans: true, Logs: true, SpanLinks: true, Resident: true, Events: map[model.EventName]model.EventOptions{}, USDTStack: f.Stack,
	}
	for _, event := range checkEvents(jvm) {
		if !slices.Contains(names, event.Name) {
			continue
		}
		switch {
		case event.Missing != nil:
			return options, fmt.Errorf("this JVM cannot give %s: %w", event.Name, event.Missing)
		case event.Name == allWaits:
			options.WholeWaits, options.LockOwner, options.CPUFrequency = everyCause(f.waitThreshold), true, defaultFrequency
		default:
			options.Events[model.EventName(event.Name)] = f.EventOptions
		}
	}
	if f.Stack && slices.Contains(names, string(model.Safepoint)) {
		// The samples show which thread a slow safepoint waits for.
		options.CPUFrequency, options.Timestamps = defaultFrequency, true
	}
	for _, name := range names {
		if !isProbe(name) {
			continue
		}
		if err := events.CheckProbe(jvm, name); err != nil {
			return options, err
		}
		options.USDT = append(options.USDT, name)
	}
	return options, nil
}

func (f *traceFlags) trace(ctx context.Context, jvm *observed.JVM, names []string) error {
	options, err := f.engineOptions(jvm, names)
	if err != nil {
		return fmt.Errorf("%w; `jvmtap trace %d --list` shows what it offers", err, jvm.Resource.PID)
	}
	write := eventlog.WriteText
	if f.asJSON {
		write = eventlog.WriteJSON
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var writeErr error
	s, err := attach(ctx, jvm.Process, options, func(report model.Report) {
		if writeErr = cmp.Or(writeErr, write(os.Stdout, report, f.Stack)); writeErr != nil {
			stop()
		}
	})
	if err != nil {
		return err
	}
	say("tracing %s; Ctrl-C ends it", title(jvm.Resource))
	await(ctx, jvm.Process.Done(), f.duration, nil)
	err = s.close()
	return errors.Join(err, writeErr)
}
