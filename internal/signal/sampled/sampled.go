// Package sampled places the probes of the alloc and lock profiles. The kernel weighs their hits and
// counts the stacks, so nothing here runs after they are attached.
package sampled

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
)

// DefaultFramesPerSecond caps the stack walks at each probed instruction of a JVM. It allows a web server's
// deep stacks about 20 walks a second, and shallow ones up to 100.
const DefaultFramesPerSecond = 800

// ErrStripped means that libjvm lacks the symbols by which the probed functions are found.
var ErrStripped = errors.New("libjvm.so is stripped of its symbol table; use a JDK build that keeps it")

// hook is a function of libjvm, by the start of each name that it has had.
type hook []string

var (
	tlabRefill  = hook{"_ZN11AllocTracer27send_allocation_in_new_tlabE", "_ZN11AllocTracer33send_allocation_in_new_tlab_eventE"}
	outsideTLAB = hook{"_ZN11AllocTracer28send_allocation_outside_tlabE", "_ZN11AllocTracer34send_allocation_outside_tlab_eventE"}
	// ObjectMonitor::enter would fire for spins that succeed, too.
	contendedEnter = hook{"_ZN13ObjectMonitor6EnterIE", "_ZN13ObjectMonitor26enter_with_contention_markE"}
	// Some compilers mangle this static function's name.
	park = hook{"Unsafe_Park", "_ZL11Unsafe_ParkP"}
	// parkerPark is the call in park that waits.
	parkerPark = hook{"_ZN6Parker4parkE"}

	// allHooks lets one pass over libjvm's names serve them all.
	allHooks = slices.Concat(tlabRefill, outsideTLAB, contendedEnter, park, parkerPark)
)

func (h hook) find(jvm *observed.JVM) (native.Symbol, error) {
	for _, symbol := range jvm.LibJVM.ELF.WithPrefix(allHooks...) {
		// A name with a dot is a fragment or a clone, which has other arguments and callers.
		if !strings.Contains(symbol.Name, ".") && slices.ContainsFunc(h, func(prefix string) bool { return strings.HasPrefix(symbol.Name, prefix) }) {
			return symbol, nil
		}
	}
	if jvm.LibJVM.ELF.Stripped() {
		return native.Symbol{}, ErrStripped
	}
	return native.Symbol{}, fmt.Errorf("this build of libjvm.so has no function %s*", h[0])
}
