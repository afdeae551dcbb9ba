package codecache

import (
	"errors"
)

// CompilerStopped reports whether the JIT has stopped taking new methods, which it does when the code cache is full. With
// -XX:+UseCodeCacheFlushing it starts again once there is room.
func (cc *CodeCache) CompilerStopped() (bool, error) {
	const stopped, running, shutDown = 0, 1, 2
	at, ok := cc.vm.Symbols.Lookup("_ZN13CompileBroker24_should_compile_new_jobsE")
	if !ok {
		// A JVM that stops its compiler for good also turns this flag off.
		if compiled, _ := cc.vm.PerfCounter("sun.ci.totalCompiles"); compiled > 0 && !cc.vm.Enabled("UseCompiler") {
			return true, nil
		}
		return false, errors.New("libjvm has no symbol for the compiler's state")
	}
	r := cc.vm.NewReader()
	state := r.I32(at)
	if state < stopped || state > shutDown {
		r.Fail("the compiler's state is %d", state)
	}
	return state != running, r.Err
}
