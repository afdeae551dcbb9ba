package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/doctor"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

type checkup struct {
	Host []doctor.Check `json:"host"`
	JVMs []diagnosedJVM `json:"jvms"`
}

type diagnosedJVM struct {
	PID     model.PID      `json:"pid"`
	Service string         `json:"service"`
	JDK     string         `json:"jdk,omitempty"`
	Checks  []doctor.Check `json:"checks"`
}

func doctorCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor [JVM]",
		Short: "Check the host, and say what each JVM can give",
		Long: `Check the kernel, capabilities and limits, and load the BPF programs. Then, for each JVM, list the signals
that it can give, and why it cannot give the rest. A JVM with a tracer is sampled for up to two seconds, to see
whether its trace ids can be read. The exit code is 1 if the host fails a check.`,
		Example: "  sudo jvmtap doctor\n  sudo jvmtap doctor 4242 --json",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeJVM,
		RunE: func(command *cobra.Command, args []string) (err error) {
			d := checkup{JVMs: []diagnosedJVM{}}
			if len(args) > 0 {
				if err := withJVM(command.Context(), args, toRead, func(jvm *observed.JVM) error {
					d.add(command.Context(), jvm.Process, jvm, nil)
					return nil
				}); err != nil {
					return err
				}
			} else if requireCapabilities(toRead) == nil {
				err = eachJVM(command.Context(), func(process *discovery.Process, jvm *observed.JVM, err error) {
					d.add(command.Context(), process, jvm, err)
				})
			}
			d.Host = doctor.Host(missingCapabilities(toSample))
			if asJSON {
				err = cmp.Or(terminal.WriteJSON(os.Stdout, d), err)
			} else {
				err = cmp.Or(d.writeText(), err)
			}
			if err == nil && slices.ContainsFunc(d.Host, func(c doctor.Check) bool { return c.Result == doctor.Failed }) {
				return silentExit(exitFailed)
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (d *checkup) add(ctx context.Context, process *discovery.Process, jvm *observed.JVM, err error) {
	entry := diagnosedJVM{PID: process.Resource.PID, Service: process.Resource.ServiceName}
	if err != nil {
		entry.Checks = []doctor.Check{{Name: "everything", Result: doctor.Failed, Detail: oneLine(err)}}
	} else {
		entry.JDK, entry.Checks = jvm.Resource.RuntimeVersion, doctor.JVM(ctx, jvm)
	}
	d.JVMs = append(d.JVMs, entry)
}

func (d *checkup) writeText() error {
	var text strings.Builder
	line := func(result doctor.Result, words string) {
		fmt.Fprintf(&text, "  %-8s%s\n", result, terminal.Safe(words))
	}
	text.WriteString("Host\n")
	for _, check := range d.Host {
		line(check.Result, check.Name+": "+check.Detail)
	}
	for _, jvm := range d.JVMs {
		fmt.Fprintf(&text, "\n%s\n", terminal.Safe(fmt.Sprintf("JVM %d (%s), JDK %s", jvm.PID, jvm.Service, cmp.Or(jvm.JDK, "unknown"))))
		var whole []string
		for _, check := range jvm.Checks {
			if check.Result == doctor.OK && !check.IsMeasured() {
				whole = append(whole, check.Name)
			}
		}
		const namesPerLine = 6
		for names := range slices.Chunk(whole, namesPerLine) {
			line(doctor.OK, strings.Join(names, ", "))
		}
		for _, check := range jvm.Checks {
			if check.Result != doctor.OK || check.IsMeasured() {
				line(check.Result, check.Name+": "+check.Detail)
			}
		}
	}
	_, err := fmt.Print(text.String())
	return err
}
