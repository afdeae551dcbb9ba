package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/internal/format/jstack"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
)

// stackMemory is the memory limit from which Go's GC runs during a dump.
const stackMemory = 128 << 20

func stackCommand() *cobra.Command {
	var options dumper.Options
	var format jstack.Options
	var threads string
	var asJSON bool
	command := &cobra.Command{
		Use:   "stack [JVM]",
		Short: "Print a thread dump in jstack's format, without a safepoint",
		Long: `Print every thread's stack and state, the monitors that it holds, the lock that it waits for and that lock's
owner. Deadlocks are found among platform threads, virtual threads and class initialisers.

The JVM is not paused and need not respond: it may be stopped, refuse to be attached to, or be stuck on
its way to a safepoint.`,
		Example: "  sudo jvmtap stack 4242\n  sudo jvmtap stack checkout --thread '^http-' --depth 20\n  sudo jvmtap stack --virtual",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) (err error) {
			if format.Threads, err = regexp.Compile(threads); err != nil {
				return failure(exitUsage, "--thread: %w", err)
			}
			if err := checkDepth(options.MaxDepth); err != nil {
				return err
			}
			process, err := findJVM(args, toSample)
			if err != nil {
				return err
			}
			defer process.Close()
			// A dump of platform threads is over in a moment, and keeps nearly all that it allocates.
			debug.SetGCPercent(400)
			debug.SetMemoryLimit(stackMemory)
			options.StartPatience, options.DebugDirs = startPatience, debugDirs
			threads, err := withProgress("reading the threads", func() (*threaddump.Dump, error) { return dumper.Take(command.Context(), process, options) })
			if err != nil {
				return fmt.Errorf("process %d: %w", process.Resource.PID, explainStart(err))
			}
			if asJSON {
				return jstack.WriteJSON(os.Stdout, threads, format)
			}
			return jstack.WriteText(os.Stdout, threads, format)
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.MaxDepth, "depth", defaultDepth, "the most frames of each thread")
	flags.BoolVar(&options.NativeFrames, "native", false, "add native frames, and the stacks of the JVM's own threads")
	flags.BoolVar(&options.Virtual, "virtual", false, "add the virtual threads that are not mounted, grouped by their stacks")
	flags.BoolVar(&format.Signatures, "signatures", false, "add each method's descriptor")
	flags.StringVar(&threads, "thread", "", "print only the threads whose names match this `regexp`")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
