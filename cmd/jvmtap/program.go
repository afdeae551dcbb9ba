package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	heldName = "held-exec"
	// gateDescriptor is the first of a child's extra files.
	gateDescriptor = 3
)

// program is a child process that has been started, but waits to exec until the engine is watching its PID.
type program struct {
	command *exec.Cmd
	gate    *os.File
	ended   chan struct{}
}

// heldCommand is the hidden command that the child runs while it waits.
func heldCommand() *cobra.Command {
	return &cobra.Command{
		Use: heldName, Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			gate := os.NewFile(gateDescriptor, "gate")
			if _, err := gate.Read(make([]byte, 1)); err != nil || gate.Close() != nil {
				return silentExit(exitFailed)
			}
			path, err := exec.LookPath(args[0])
			if err == nil {
				err = syscall.Exec(path, args, os.Environ())
			}
			return failure(exitCannotRun, "%w; give the program's whole path, since sudo resets PATH", err)
		},
	}
}

func startHeld(args []string, as *caller, exact bool) (*program, error) {
	held, gate, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	command := exec.Command("/proc/self/exe", slices.Concat([]string{heldName}, args)...)
	command.Stdin, command.Stdout, command.Stderr, command.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{held}
	command.Env = os.Environ()
	if as != nil {
		command.Env, command.SysProcAttr = append(command.Env, as.environment...), &syscall.SysProcAttr{Credential: &as.credential}
	}
	if exact {
		// Unlike an argument, this reaches a JVM that a script starts.
		const variable, flags = "JAVA_TOOL_OPTIONS", "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"
		command.Env = append(command.Env, variable+"="+strings.TrimSpace(os.Getenv(variable)+" "+flags))
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	if err := command.Start(); err != nil {
		_ = gate.Close() // Nothing was written.
		return nil, fmt.Errorf("start %q: %w", args[0], err)
	}
	p := &program{command: command, gate: gate, ended: make(chan struct{})}
	go func() {
		_ = command.Wait() // wait reports the exit code.
		close(p.ended)
	}()
	go func() {
		// The program decides when to end. Ctrl-\ reaches it from the terminal, and a copy would dump its threads twice.
		for received := range signals {
			if received != syscall.SIGQUIT {
				_ = command.Process.Signal(received) // It may have ended.
			}
		}
	}()
	return p, nil
}

func (p *program) pid() model.PID { return model.PID(p.command.Process.Pid) }

func (p *program) release() {
	_, _ = p.gate.Write([]byte{1}) // A child that is gone shows in wait.
	_ = p.gate.Close()
}

// abandon ends the child before it has run the program.
func (p *program) abandon() {
	_ = p.gate.Close() // Nothing was written.
	<-p.ended
}

// wait returns the exit code as a shell gives it.
func (p *program) wait() exitCode {
	<-p.ended
	if status, ok := p.command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + exitCode(status.Signal())
	}
	return exitCode(p.command.ProcessState.ExitCode())
}
