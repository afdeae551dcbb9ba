package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/histogram"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/signal/heap"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const longest = 365 * 24 * time.Hour

func heapCommand() *cobra.Command {
	var diff time.Duration
	var limit int
	var asJSON bool
	command := &cobra.Command{
		Use:   "heap [JVM]",
		Short: "Count the heap's objects by class, without a pause",
		Long: `Print the class histogram in the columns of jmap -histo. The JVM is not paused and no GC is forced, so
garbage is counted until a GC frees it, and objects allocated since the last GC are not counted.`,
		Example: "  sudo jvmtap heap 4242 --limit 20\n  sudo jvmtap heap checkout --diff 60s",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(inRange("diff", diff, 0, longest), inRange("limit", limit, 0, math.MaxInt32)); err != nil {
				return err
			}
			return withJVM(command.Context(), args, toRead, func(jvm *observed.JVM) error {
				table, err := countHeap(command.Context(), jvm, diff)
				if err != nil {
					return fmt.Errorf("process %d: %w", jvm.Resource.PID, jvm.Explain(err))
				}
				if table.Limit(limit); asJSON {
					return terminal.WriteJSON(os.Stdout, table)
				}
				say("%s", table.Caveat())
				return table.WriteText(os.Stdout)
			})
		},
	}
	flags := command.Flags()
	flags.DurationVar(&diff, "diff", 0, "scan twice, this far apart, and print the growth")
	flags.IntVar(&limit, "limit", 0, "print only this many classes")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func countHeap(ctx context.Context, jvm *observed.JVM, diff time.Duration) (*histogram.Table, error) {
	scanner, err := heap.New(jvm.VM, heap.Options{})
	if err != nil {
		return nil, err
	}
	first, err := scanner.Scan(ctx)
	if err != nil || diff == 0 {
		return histogram.Of(first), err
	}
	say("scanning again in %s, or at Ctrl-C", diff)
	await(ctx, jvm.Process.Done(), diff, func() string { return "" })
	second, err := scanner.Scan(context.WithoutCancel(ctx))
	return histogram.Growth(first, second), err
}
