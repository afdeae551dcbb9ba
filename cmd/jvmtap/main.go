// Command jvmtap shows what the HotSpot JVMs on this host are doing, without attaching to them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/internal/terminal"
)

// version is set with -ldflags '-X main.version=...'.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first signal lets a command finish what it has, and a second one ends it.
	context.AfterFunc(ctx, stop)
	os.Exit(int(run(ctx)))
}

func run(ctx context.Context) exitCode {
	parsed := false
	root := &cobra.Command{
		Use:   "jvmtap",
		Short: "See what any HotSpot JVM is doing, without an agent, attach or safepoint",
		Long: `jvmtap reads HotSpot JVMs from outside. It needs root, but no JDK and no help from the JVM.

Where a command takes a JVM, give its PID or its service name. If only one JVM runs, give neither.

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 no such JVM, 4 not permitted, 130 interrupted.`,
		Example: "  sudo jvmtap ps\n  sudo jvmtap report checkout\n  sudo jvmtap stack checkout\n  sudo jvmtap top 4242",
		Version: buildVersion(), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(*cobra.Command, []string) { parsed = true },
	}
	root.AddCommand(withDebugDirs(
		psCommand(), reportCommand(), stackCommand(), topCommand(), traceCommand(), recordCommand(), heapCommand(), memoryCommand(), doctorCommand(),
	)...)
	root.AddCommand(viewCommand(), endpointsCommand(), heldCommand())
	allowDays(root)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	code := codeOf(err)
	if !parsed {
		code = exitUsage
	}
	var silent silentExit
	switch {
	case errors.As(err, &silent), code == exitInterrupted:
	case code == exitUsage:
		say("%s; see `%s --help`", oneLine(err), command.CommandPath())
	default:
		say("%s", oneLine(err))
	}
	return code
}

// say writes one line of status for the user to standard error.
func say(format string, args ...any) {
	terminal.EndProgress()
	fmt.Fprintln(os.Stderr, "jvmtap:", terminal.Safe(fmt.Sprintf(format, args...)))
}
