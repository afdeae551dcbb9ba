// Package doctor finds out what works on a host and in its JVMs, by trying it wherever that leaves no trace.
package doctor

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Result is a check's outcome.
type Result string

// The results.
const (
	OK Result = "ok"
	// Limited means that something works, but lacks a part.
	Limited Result = "limited"
	Failed  Result = "no"
)

// Check is one finding. Its Detail says how to fix any result but OK.
type Check struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	Detail string `json:"detail,omitempty"`
}

func check(name, good string, bad Result, err error) Check {
	if err != nil {
		return Check{name, bad, strings.ReplaceAll(err.Error(), "\n", "; ")}
	}
	return Check{name, OK, good}
}

// Host checks the kernel and this process, which lacks the named capabilities.
func Host(missingCapabilities []string) []Check {
	checks := []Check{kernel(), btf(), descriptors()}
	if len(missingCapabilities) > 0 {
		return append(checks, Check{"capabilities", Failed, "run it with sudo, or grant " + strings.Join(missingCapabilities, ", ")})
	}
	_, symbolsErr := native.LoadKernelSymbols()
	return append(checks,
		Check{"capabilities", OK, "enough to read processes and load BPF"},
		check("BPF", "the programs load, and the timers start", Failed, engine.CheckKernel()),
		check("discovery", "new JVMs are noticed at once", Failed, watchProcesses()),
		check("kernel symbols", "readable", Limited, symbolsErr),
		namespace())
}

// kernel only reports the kernel's version. Features get backported, so the BPF check decides whether it works.
func kernel() Check {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	return Check{"kernel", OK, "Linux " + unix.ByteSliceToString(name.Release[:])}
}

func btf() Check {
	const path = "/sys/kernel/btf/vmlinux"
	if _, err := os.Stat(path); err != nil {
		return Check{"BTF", Failed, "there is no " + path + "; mount /sys, and boot a kernel built with CONFIG_DEBUG_INFO_BTF=y"}
	}
	return Check{"BTF", OK, path}
}

// descriptors reads the soft limit, which Go has raised to the hard one.
func descriptors() Check {
	const enough = 4096
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	if err == nil && limit.Cur < enough {
		err = fmt.Errorf("the limit of %d may be too low for many JVMs; raise it with ulimit -n %d", limit.Cur, enough)
	}
	return check("open files", fmt.Sprint("the limit is ", limit.Cur), Limited, err)
}

// watchProcesses watches this process alone. That maps the perf rings, which count against the limit on locked memory.
func watchProcesses() error {
	self := discovery.Filter{Include: []discovery.Matcher{{PID: model.PID(os.Getpid())}}}
	watcher, err := discovery.Watch(self, func(*discovery.Process) {}, func(model.PID, error) {})
	if err != nil {
		return err
	}
	return watcher.Close()
}

func namespace() Check {
	const initial = "pid:[4026531836]" // PROC_PID_INIT_INO
	link, err := os.Readlink("/proc/self/ns/pid")
	if err == nil && link != initial {
		err = errors.New("not the host's, so JVMs outside it are not seen; use hostPID: true or docker run --pid=host")
	}
	return check("PID namespace", "the host's", Limited, err)
}
