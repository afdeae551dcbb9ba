package observed

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrPanic means that the work on one JVM panicked, which is a bug in jvmtap.
var ErrPanic = errors.New("a bug in jvmtap; please report it")

// Guard runs a function, and returns ErrPanic if it panics. The contents of a JVM's memory must not be able to crash
// the collector.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: panic: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return work()
}

// inParallel runs calls concurrently. It is for those that mostly wait for the kernel's RCU grace periods.
func inParallel[T any](items []T, call func(T) error) error {
	results := make(chan error)
	for _, item := range items {
		go func() { results <- Guard(func() error { return call(item) }) }()
	}
	errs := make([]error, len(items))
	for i := range errs {
		errs[i] = <-results
	}
	return errors.Join(errs...)
}
