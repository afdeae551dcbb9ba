package dumper

import (
	"context"
	"errors"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
)

// ErrBusy means that too many dumps are running. Try again at the next report.
var ErrBusy = errors.New("other JVMs are being dumped")

// slots limits how many dumps run at once, and so their memory, when one cause hangs all JVMs of a host.
var slots = make(chan struct{}, 2)

// TakeForLog is Take for a dump that nobody asked for, and that becomes a log record. It limits the depth and the time.
func TakeForLog(ctx context.Context, jvm *observed.JVM, options Options) (*threaddump.Dump, error) {
	const timeout, maxDepth = 10 * time.Second, 256
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	default:
		return nil, ErrBusy
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	options.MaxDepth, options.StartPatience = min(options.MaxDepth, maxDepth), timeout
	dump, err := Take(ctx, jvm.Process, options)
	if errors.Is(err, observed.ErrPanic) {
		jvm.Drop("panic", 1)
	}
	return dump, err
}
