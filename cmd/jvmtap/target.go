package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	defaultDepth = 2048
	// startPatience is how long a command waits for a JVM that is still starting.
	startPatience = 5 * time.Second
)

func checkDepth(depth int) error { return inRange("depth", depth, 1, engine.MaxDepth) }

// findJVM takes a PID or a service name from args, or else the only JVM. The caller closes the process.
func findJVM(args []string, needed []capability) (*discovery.Process, error) {
	if err := requireCapabilities(needed); err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return onlyJVM("", func(*discovery.Process) bool { return true })
	}
	pid, err := strconv.ParseUint(args[0], 10, 31)
	if errors.Is(err, strconv.ErrSyntax) {
		return onlyJVM(fmt.Sprintf(" as the service %q", args[0]), func(p *discovery.Process) bool { return p.Resource.ServiceName == args[0] })
	}
	if err != nil || pid == 0 {
		return nil, failure(exitNoJVM, "%s is not a PID; `jvmtap ps` lists the JVMs", args[0])
	}
	process, err := discovery.Open(model.PID(pid))
	if codeOf(err) == exitNoJVM {
		err = fmt.Errorf("%w; `jvmtap ps` lists the JVMs", err)
	}
	return process, err
}

func onlyJVM(condition string, wanted func(*discovery.Process) bool) (*discovery.Process, error) {
	all, err := discovery.List(discovery.Filter{})
	matching := slices.DeleteFunc(slices.Clone(all), func(p *discovery.Process) bool { return !wanted(p) })
	if len(matching) == 1 {
		closeAll(slices.DeleteFunc(all, wanted))
		return matching[0], nil
	}
	closeAll(all)
	if len(matching) == 0 && err != nil {
		return nil, err
	}
	if len(matching) == 0 {
		return nil, failure(exitNoJVM, "no JVM runs%s; `jvmtap ps` lists those in this PID namespace", condition)
	}
	const shown = 8
	var choices []string
	for _, p := range matching[:min(len(matching), shown)] {
		choices = append(choices, title(p.Resource))
	}
	return nil, failure(exitUsage, "%d JVMs run%s; give a PID, such as %s", len(matching), condition, strings.Join(choices, ", "))
}

func title(r model.Resource) string { return fmt.Sprintf("%d (%s)", r.PID, r.ServiceName) }

func closeAll(processes []*discovery.Process) {
	for _, p := range processes {
		_ = p.Close() // It was only read.
	}
}

// completeJVM offers PIDs for a command's first argument.
func completeJVM(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var choices []cobra.Completion
	if len(args) == 0 {
		processes, _ := discovery.List(discovery.Filter{}) // A shell without root is offered its user's JVMs.
		defer closeAll(processes)
		for _, p := range processes {
			choices = append(choices, cobra.CompletionWithDesc(fmt.Sprint(p.Resource.PID), terminal.Safe(p.Resource.ServiceName)))
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

// readerHost serves the commands that read memory and load no BPF.
var readerHost = sync.OnceValue(func() *observed.Host { return observed.NewHost(observed.HostOptions{DebugDirs: debugDirs}) })

// readJVM reads a JVM's layout. The caller closes it before the process.
func readJVM(ctx context.Context, process *discovery.Process, patience time.Duration) (*observed.JVM, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	jvm, err := observed.Open(ctx, readerHost(), process)
	return jvm, explainStart(err)
}

func explainStart(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the JVM is still starting; try again")
	}
	return err
}

// withJVM finds and reads the JVM that args name, for the time of a call.
func withJVM(ctx context.Context, args []string, needed []capability, use func(*observed.JVM) error) error {
	process, err := findJVM(args, needed)
	if err != nil {
		return err
	}
	defer process.Close()
	jvm, err := readJVM(ctx, process, startPatience)
	if err != nil {
		return fmt.Errorf("process %d: %w", process.Resource.PID, err)
	}
	defer jvm.Close()
	return use(jvm)
}
