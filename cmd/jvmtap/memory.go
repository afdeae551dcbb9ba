package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/memory"
	"github.com/jvmtap/jvmtap/internal/signal/metrics"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

func memoryCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "memory [JVM]",
		Short: "Explain the resident size, without NativeMemoryTracking",
		Long: `Print what the JVM's resident memory is used for. The parts add up to the kernel's figure, and stand beside
the container's limit.`,
		Example: "  sudo jvmtap memory 4242\n  sudo jvmtap memory checkout --json",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) error {
			return withJVM(command.Context(), args, toRead, func(jvm *observed.JVM) error {
				report, err := withProgress("reading the memory map", func() (*memoryReport, error) { return readMemory(jvm) })
				if err != nil {
					return fmt.Errorf("process %d: %w", jvm.Resource.PID, jvm.Explain(err))
				}
				if asJSON {
					return terminal.WriteJSON(os.Stdout, report)
				}
				for _, missing := range report.Missing {
					say("not known: %s", missing)
				}
				return report.writeText(os.Stdout)
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

type memoryReport struct {
	Time      time.Time                  `json:"time"`
	Resident  int64                      `json:"resident_bytes"`
	Parts     map[model.MemoryPart]int64 `json:"parts"`
	Missing   []string                   `json:"missing,omitempty"`
	Container *containerMemory           `json:"container,omitempty"`
	Buffers   []bufferPool               `json:"buffers"`
	Files     *fileDescriptors           `json:"file_descriptors,omitempty"`
}

type containerMemory struct {
	Limit     int64  `json:"limit_bytes"`
	Usage     int64  `json:"usage_bytes"`
	Anonymous *int64 `json:"anonymous_bytes,omitempty"`
}

type bufferPool struct {
	Name     string `json:"name"`
	Count    int64  `json:"count"`
	Used     int64  `json:"used_bytes"`
	Capacity int64  `json:"capacity_bytes"`
}

type fileDescriptors struct {
	Count int64 `json:"count"`
	Limit int64 `json:"limit"`
}

// pauseTries is how often the command retries a read that a GC pause prevented.
const pauseTries = 25

func readMemory(jvm *observed.JVM) (*memoryReport, error) {
	reader := memory.New(jvm)
	resident, err := reader.Read()
	for try := 1; try < pauseTries && err == nil && reader.Provisional(); try++ {
		resident, err = reader.Read()
	}
	if err != nil {
		return nil, err
	}
	proc, err := jvm.Process.Proc()
	if err != nil {
		return nil, err
	}
	others := metrics.New(jvm.VM, proc, metrics.Options{})
	report := &memoryReport{
		Time: resident.Time, Resident: resident.Total, Parts: resident.Parts, Missing: resident.Missing,
		Container: (*containerMemory)(resident.Container), Files: (*fileDescriptors)(others.Read().Files), Buffers: []bufferPool{},
	}
	for _, missing := range others.Missing() {
		if reason, ok := strings.CutPrefix(missing, "jvm.file_descriptor.*"); ok {
			report.Missing = append(report.Missing, "file_descriptors"+reason)
		}
	}
	pools, err := jvm.VM.Pools.Buffers()
	for try := 1; try < pauseTries && errors.Is(err, mempool.ErrCollecting); try++ {
		pools, err = jvm.VM.Pools.Buffers()
	}
	if err != nil {
		report.Missing = append(report.Missing, fmt.Sprint("buffers: ", err))
	}
	for _, pool := range pools {
		report.Buffers = append(report.Buffers, bufferPool(pool))
	}
	return report, nil
}

var partMeanings = map[model.MemoryPart]string{
	model.HeapPart:      "Java objects, and room for them",
	model.MetaspacePart: "classes and methods",
	model.CodePart:      "compiled code",
	model.StacksPart:    "threads' stacks",
	model.GCPart:        "the collector's card tables and bitmaps",
	model.DirectPart:    "ByteBuffer.allocateDirect; an estimate",
	model.MappedPart:    "FileChannel.map, unless PRIVATE",
	model.MallocPart:    "the JVM's and native libraries' own, in use or kept for reuse",
	model.FilesPart:     "libraries, the JDK's modules, and files mapped PRIVATE",
	model.OtherPart:     "the rest",
}

func (r *memoryReport) writeText(w io.Writer) error {
	percent := func(part, whole int64) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
	row := func(name string, bytes int64, meaning string) []string {
		return []string{name, fmt.Sprintf("%8s", terminal.Bytes(bytes)), fmt.Sprintf("%5.1f%%", percent(bytes, r.Resident)), meaning}
	}
	rows := [][]string{{"PART", "RESIDENT", " SHARE", "HOLDS"}}
	for _, part := range model.MemoryParts {
		if bytes, known := r.Parts[part]; known {
			rows = append(rows, row(string(part), bytes, partMeanings[part]))
		}
	}
	if err := terminal.WriteTable(w, append(rows, row("total", r.Resident, "the kernel's figure"))); err != nil {
		return err
	}
	text := "\n"
	if c := r.Container; c != nil {
		text += fmt.Sprintf("Container: limit %s; the JVM has %.0f%% of it, and with other processes and the page cache %.0f%% is in use\n",
			terminal.Bytes(c.Limit), percent(r.Resident, c.Limit), percent(c.Usage, c.Limit))
	}
	for _, pool := range r.Buffers {
		if pool.Count > 0 {
			text += fmt.Sprintf("Buffers: %d %s, with %s\n", pool.Count, pool.Name, terminal.Bytes(pool.Used))
		}
	}
	if r.Files != nil {
		text += fmt.Sprintf("File descriptors: %d of %d\n", r.Files.Count, r.Files.Limit)
	}
	_, err := io.WriteString(w, text)
	return err
}
