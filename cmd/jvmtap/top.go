package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/flat"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

type topFlags struct {
	duration             time.Duration
	frequency, limit     int
	order                string
	asJSON, exact, waits bool
	endpoints            endpointFlags
}

func topCommand() *cobra.Command {
	var f topFlags
	command := &cobra.Command{
		Use:   "top [JVM]",
		Short: "Show where CPU time goes, or where threads wait, live",
		Long: `Show a flat profile: each method's own and total share of the CPU samples, with its own samples split into
interpreted, compiled and native; and the threads by CPU time and allocation rate. --waits adds where threads
wait, by cause and with the peer, folder or lock. Threads that wait for work are left out.
--endpoints adds each endpoint of a traced application, and --endpoint narrows the rest to one.

In a terminal it shows the last --duration, and redraws every second: s and t sort by self and total, and
q quits. Anywhere else it samples for --duration and prints one report.`,
		Example: "  sudo jvmtap top 4242\n  sudo jvmtap top checkout --waits\n  sudo jvmtap top checkout --duration 30s --sort total > top.txt",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) error {
			if order := flat.Order(f.order); order != flat.BySelf && order != flat.ByTotal {
				return failure(exitUsage, "--sort is %q; choose self or total", f.order)
			}
			if err := cmp.Or(inRange("duration", f.duration, time.Second, 10*time.Minute),
				inRange("frequency", f.frequency, 1, engine.MaxFrequency), inRange("limit", f.limit, 1, math.MaxInt32)); err != nil {
				return err
			}
			process, err := findJVM(args, toSample)
			if err != nil {
				return err
			}
			defer process.Close()
			if terminal.Is(os.Stdout) && !f.asJSON {
				return f.showLive(command.Context(), process)
			}
			return f.reportOnce(command.Context(), process)
		},
	}
	flags := command.Flags()
	flags.DurationVarP(&f.duration, "duration", "d", 5*time.Second, "the time that the figures cover")
	flags.IntVar(&f.frequency, "frequency", defaultFrequency, "samples a second")
	flags.IntVar(&f.limit, "limit", 30, "the most methods, waits, endpoints and threads in a report")
	flags.StringVar(&f.order, "sort", string(flat.BySelf), "self or total")
	flags.BoolVar(&f.waits, "waits", false, "also show where threads wait")
	f.endpoints.register(flags, "also show each endpoint's CPU time and waiting")
	flags.BoolVar(&f.exact, "exact", false, exactUsage)
	flags.BoolVar(&f.asJSON, "json", false, "print one report as JSON")
	return command
}

func (f *topFlags) engineOptions(interval time.Duration) engine.Options {
	return engine.Options{
		Interval: interval, MaxDepth: defaultDepth, CPUFrequency: f.frequency, Metrics: true, ExactInlining: f.exact,
		// A thread's allocation is that of all its requests.
		ThreadAllocation: f.endpoints.only == "",
		OffCPU:           f.waits, Endpoints: f.endpoints.wanted(),
	}
}

func (f *topFlags) newWindow(length time.Duration) *flat.Window {
	window := flat.NewWindow(length)
	window.ByEndpoint = f.endpoints.group
	return window
}

func (f *topFlags) reportOnce(ctx context.Context, process *discovery.Process) error {
	window := f.newWindow(longest)
	// A rate of allocation takes two reports, even of the shortest run.
	s, err := attach(ctx, process, f.engineOptions(min(f.duration/4, time.Second)), func(report model.Report) { window.Add(report.OfEndpoint(f.endpoints.only)) })
	if err != nil {
		return err
	}
	say("sampling %s for %s", title(process.Resource), f.duration)
	await(ctx, process.Done(), f.duration, func() string { return "" })
	closeErr := s.close()
	profile := window.Profile(flat.Order(f.order))
	profile.Limit(f.limit, f.limit, f.limit)
	profile.LimitEndpoints(f.limit)
	if f.asJSON {
		return errors.Join(terminal.WriteJSON(os.Stdout, profile), closeErr)
	}
	for _, line := range profile.Lines(math.MaxInt) {
		if _, err := fmt.Println(line.Text); err != nil {
			return err
		}
	}
	return closeErr
}

func (f *topFlags) showLive(ctx context.Context, process *discovery.Process) error {
	window, added := f.newWindow(f.duration), make(chan struct{}, 1)
	s, err := attach(ctx, process, f.engineOptions(time.Second), func(report model.Report) {
		window.Add(report.OfEndpoint(f.endpoints.only))
		select {
		case added <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	s.warnings.held.Store(true)
	screen := terminal.OpenScreen()
	const ctrlC = 3
	for order, over := flat.Order(f.order), false; !over && err == nil; {
		footer := "q quit   s sort by self   t sort by total"
		if warning, ok := s.warnings.last.Load().(string); ok {
			footer += "   " + terminal.Safe(warning)
		}
		width, height := screen.Size()
		err = screen.Draw(append(window.Profile(order).Fit(width, height-1), terminal.Line{Text: footer}))
		select {
		case <-added:
		case <-resized:
		case key := <-screen.Keys:
			over = key == 'q' || key == ctrlC
			order = cmp.Or(map[byte]flat.Order{'s': flat.BySelf, 't': flat.ByTotal}[key], order)
		case <-ctx.Done():
			over = true
		case <-process.Done():
			over = true
			defer say("the JVM has exited")
		}
	}
	err = errors.Join(err, screen.Close())
	s.warnings.held.Store(false)
	return errors.Join(err, s.close())
}
