package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
)

type exitCode int

const (
	exitOK           exitCode = 0
	exitFailed       exitCode = 1
	exitUsage        exitCode = 2
	exitNoJVM        exitCode = 3
	exitNotPermitted exitCode = 4
	// These two are as in a shell.
	exitCannotRun   exitCode = 127
	exitInterrupted exitCode = 130
)

// codedError is an error with an exit code of its own.
type codedError struct {
	error
	code exitCode
}

func failure(code exitCode, format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), code}
}

// silentExit is an error that only sets the exit code, because its message has already been printed.
type silentExit exitCode

func (e silentExit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

func codeOf(err error) exitCode {
	var coded codedError
	var silent silentExit
	switch {
	case errors.As(err, &silent):
		return exitCode(silent)
	case errors.As(err, &coded):
		return coded.code
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case errors.Is(err, discovery.ErrNoProcess), errors.Is(err, discovery.ErrNotJVM):
		return exitNoJVM
	case errors.Is(err, fs.ErrPermission):
		return exitNotPermitted
	default:
		return exitFailed
	}
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

// inRange refuses a flag's value that is outside its limits.
func inRange[T ~int | ~int64](flag string, value, low, high T) error {
	if value < low || value > high {
		return failure(exitUsage, "--%s is %v; give %v to %v", flag, value, low, high)
	}
	return nil
}
