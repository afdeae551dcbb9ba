package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// listedJVM is a row of ps. What could not be read is left out.
type listedJVM struct {
	PID       model.PID           `json:"pid"`
	Service   string              `json:"service"`
	User      string              `json:"user"`
	JDK       string              `json:"jdk,omitempty"`
	Collector vmstructs.Collector `json:"collector,omitempty"`
	HeapUsed  *remote.Size        `json:"heap_used_bytes,omitempty"`
	HeapMax   *remote.Size        `json:"heap_max_bytes,omitempty"`
	Threads   int                 `json:"threads,omitempty"`
	Started   time.Time           `json:"started"`
	Container string              `json:"container_id,omitempty"`
	Error     string              `json:"error,omitempty"`
}

func psCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "ps",
		Short:   "List the JVMs, those in containers included",
		Example: "  sudo jvmtap ps\n  sudo jvmtap ps --json | jq '.[].pid'",
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := requireCapabilities(toRead); err != nil {
				return err
			}
			listed := []listedJVM{}
			err := eachJVM(command.Context(), func(process *discovery.Process, jvm *observed.JVM, err error) {
				listed = append(listed, describeJVM(process, jvm, err))
			})
			if err != nil && len(listed) == 0 {
				return err
			}
			if asJSON {
				return cmp.Or(terminal.WriteJSON(os.Stdout, listed), err)
			}
			return cmp.Or(writeJVMs(listed), err)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// eachJVM visits every JVM in order of PID, with either its layout or the reason why that cannot be read.
func eachJVM(ctx context.Context, visit func(*discovery.Process, *observed.JVM, error)) error {
	const patience = 200 * time.Millisecond
	processes, listErr := discovery.List(discovery.Filter{})
	defer closeAll(processes)
	for _, process := range processes {
		jvm, err := readJVM(ctx, process, patience)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			// While it is open, the next JVM of the same build shares its symbols.
			defer jvm.Close()
		}
		if codeOf(err) != exitNoJVM {
			visit(process, jvm, err)
		}
	}
	return listErr
}

func knownSize(size remote.Size) *remote.Size {
	if size == remote.Unknown {
		return nil
	}
	return &size
}

func describeJVM(process *discovery.Process, jvm *observed.JVM, err error) listedJVM {
	r := process.Resource
	row := listedJVM{PID: r.PID, Service: r.ServiceName, User: process.User, Started: r.StartTime, Container: r.ContainerID}
	if err != nil {
		row.Error = oneLine(err)
		return row
	}
	threads, _ := jvm.VM.JavaThreads.List() // A list that cannot be read shows as unknown.
	row.JDK, row.Collector, row.Threads = jvm.Resource.RuntimeVersion, jvm.VM.Collector(), len(threads)
	row.HeapUsed, row.HeapMax = knownSize(jvm.VM.Pools.HeapUsed()), knownSize(jvm.VM.Pools.HeapLimit())
	return row
}

func writeJVMs(listed []listedJVM) error {
	const unknown, shortContainerID = "-", 12
	size := func(size *remote.Size) string {
		if size == nil {
			return unknown
		}
		return terminal.Bytes(int64(*size))
	}
	rows := [][]string{{"PID", "SERVICE", "USER", "JDK", "GC", "HEAP", "THREADS", "UPTIME", "CONTAINER"}}
	for _, jvm := range listed {
		threads := unknown
		if jvm.Threads > 0 {
			threads = fmt.Sprint(jvm.Threads)
		}
		if jvm.Error != "" {
			say("process %d: %s", jvm.PID, jvm.Error)
		}
		rows = append(rows, []string{
			fmt.Sprint(jvm.PID), jvm.Service, jvm.User, cmp.Or(jvm.JDK, unknown), cmp.Or(string(jvm.Collector), unknown),
			size(jvm.HeapUsed) + "/" + size(jvm.HeapMax), threads, terminal.Age(time.Since(jvm.Started)),
			cmp.Or(jvm.Container[:min(len(jvm.Container), shortContainerID)], unknown),
		})
	}
	return terminal.WriteTable(os.Stdout, rows)
}
