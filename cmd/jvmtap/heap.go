package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/histogram"
	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/holders"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/heap"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const longest = 365 * 24 * time.Hour

// heapReport is a histogram or a list of holders.
type heapReport interface {
	Limit(count int)
	Caveat() string
	WriteText(io.Writer) error
}

func heapCommand() *cobra.Command {
	var diff time.Duration
	var limit int
	var asJSON bool
	var options heap.Options
	command := &cobra.Command{
		Use:   "heap [JVM]",
		Short: "Count the heap's objects by class or by what holds them, without a pause",
		Long: `Print the class histogram in the columns of jmap -histo. The JVM is not paused and no GC is forced, so
garbage is counted until a GC frees it, and objects allocated since the last GC are not counted.

With --reachable, under ZGC, Shenandoah or a busy G1, and when GCs keep interrupting the count, references are followed
from the roots instead. That leaves garbage out, takes longer, and is an estimate. So is --holders, which prints the
static fields, threads and class loaders that hold the most, and the chains of references from them.

A JVM that does little but full GCs is counted during them, which is an estimate too. --holders and --reachable then name
the largest classes first, and go on between the collections; Ctrl-C prints what they have reached.`,
		Example: "  sudo jvmtap heap 4242 --limit 20\n  sudo jvmtap heap checkout --diff 60s\n  sudo jvmtap heap checkout --holders --diff 60s",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(inRange("diff", diff, 0, longest), inRange("limit", limit, 0, math.MaxInt32),
				inRange("max-gib", options.MaxGiB, 1, model.MaxTraceGiB)); err != nil {
				return err
			}
			if options.Holders && !asJSON && !command.Flags().Changed("limit") {
				limit = holders.DefaultRoots
			}
			options.Graph = options.Holders && asJSON
			return withJVM(command.Context(), args, toRead, func(jvm *observed.JVM) error {
				report, err := countHeap(command.Context(), jvm, options, diff)
				if err != nil {
					return fmt.Errorf("process %d: %w", jvm.Resource.PID, jvm.Explain(err))
				}
				report.Limit(limit)
				if asJSON {
					return terminal.WriteJSON(os.Stdout, report)
				}
				say("%s", report.Caveat())
				return report.WriteText(os.Stdout)
			})
		},
	}
	flags := command.Flags()
	flags.DurationVar(&diff, "diff", 0, "scan twice, this far apart, and print the growth")
	flags.IntVar(&limit, "limit", 0, "print only this many classes or roots; 0 is all, and --holders alone prints 10")
	flags.BoolVar(&asJSON, "json", false, "print JSON; with --holders, also which classes refer to which")
	flags.BoolVar(&options.Holders, "holders", false, "print what holds the objects")
	flags.BoolVar(&options.Reachable, "reachable", false, "estimate the reachable objects, and leave garbage out")
	flags.IntVar(&options.MaxGiB, "max-gib", model.DefaultTraceGiB, "traverse up to this many GiB of heap, at 6 MiB of memory for each")
	return command
}

func countHeap(ctx context.Context, jvm *observed.JVM, options heap.Options, diff time.Duration) (heapReport, error) {
	options.Progress = &heap.Progress{}
	scanner, err := heap.New(jvm.VM, options)
	if err != nil {
		return nil, err
	}
	first, err := scanWithProgress(ctx, jvm, scanner, options)
	switch {
	case err != nil:
		return nil, err
	case (diff == 0 || first.CutShort) && options.Holders:
		return holders.Of(first), nil
	case diff == 0 || first.CutShort:
		return histogram.Of(first), nil
	}
	say("scanning again in %s, or at Ctrl-C", diff)
	await(ctx, jvm.Process.Done(), diff, func() string { return "" })
	// The Ctrl-C that ended the wait has been consumed, so the next one ends the process.
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	second, err := scanWithProgress(ctx, jvm, scanner.Like(first), options)
	if options.Holders {
		return holders.Growth(first, second), err
	}
	return histogram.Growth(first, second), err
}

func scanWithProgress(ctx context.Context, jvm *observed.JVM, scanner *heap.Scanner, options heap.Options) (heap.Result, error) {
	progress, used := options.Progress, int64(jvm.VM.Pools.HeapUsed())
	progress.ReachedBytes.Store(0)
	progress.Thrashing.Store(false)
	owesEarlyAnswer := options.Holders || options.Reachable
	defer showProgress(func() string {
		note := "counting the heap's " + terminal.Bytes(used)
		if reached := progress.ReachedBytes.Load(); reached > 0 {
			note = fmt.Sprintf("reached %s of the %s in use", terminal.Bytes(reached), terminal.Bytes(used))
		}
		if !progress.Thrashing.Load() {
			return note
		}
		if owesEarlyAnswer {
			owesEarlyAnswer = false
			sayLargestClasses(ctx, scanner)
		}
		return note + ", between full GCs"
	})()
	return scanner.Scan(ctx)
}

// sayLargestClasses prints an early answer for a JVM in constant full GC, whose traversal may take minutes.
func sayLargestClasses(ctx context.Context, scanner *heap.Scanner) {
	const shown = 5
	say("the JVM does little but full GCs, and references can be followed only between them; Ctrl-C prints what has been reached")
	early, err := scanner.ScanDuringGC(ctx)
	if err != nil {
		return // The traversal may still succeed, and otherwise says why not.
	}
	var classes []string
	for _, class := range early.Classes[:min(len(early.Classes), shown)] {
		classes = append(classes, class.Class+" "+terminal.Bytes(class.Bytes))
	}
	say("meanwhile, the largest classes are about: %s", strings.Join(classes, ", "))
}
