package observed

import (
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
)

// exactFlag makes the JIT record the inlined calls of every instruction. It is read at each compilation.
const exactFlag = "DebugNonSafepoints"

// MakeInliningExact sets exactFlag in the running JVM, and logs the outcome. It is the only write to a JVM's data: see
// docs/security.md. If it fails, the JVM is still observed, with approximate inlining.
func (j *JVM) MakeInliningExact() {
	address, err := j.findExactFlag()
	written := false
	if err == nil {
		written, err = j.Process.SetFlag(model.Address(address))
	}
	switch {
	case written:
		j.Logger.Warn("Wrote one byte to the JVM to set "+exactFlag+"; code that it compiles from now on is exact", zap.Stringer("address", address))
	case err == nil:
		j.Logger.Info("The JVM has " + exactFlag + " already, so nothing was written")
	case !errors.Is(j.Explain(err), discovery.ErrNoProcess):
		j.Logger.Warn("Inlining stays approximate, as "+exactFlag+" cannot be set", zap.Error(err))
	}
}

// findExactFlag returns the flag's address. It trusts the flag table in the JVM's memory only if libjvm's file has the
// same entry.
func (j *JVM) findExactFlag() (remote.Address, error) {
	const wordSize = 8
	nameAt, valueAt, value, err := j.VM.FlagEntry(exactFlag)
	if err != nil {
		return 0, err
	}
	if value == 0 {
		return 0, errors.New("the JVM has no such flag")
	}
	file, bias := j.LibJVM.ELF, j.LibJVM.Bias
	namePointer, nameErr := file.Pointer(native.Address(nameAt - bias))
	valuePointer, valueErr := file.Pointer(native.Address(valueAt - bias))
	name := make([]byte, len(exactFlag)+1)
	// The two pointers are neighbours in every release, and the name's other neighbour points to no variable.
	adjacent := max(nameAt, valueAt)-min(nameAt, valueAt) == wordSize
	if errors.Join(nameErr, valueErr, file.Read(namePointer, name)) != nil ||
		!adjacent || string(name) != exactFlag+"\x00" || remote.Address(valuePointer)+bias != value {
		return 0, fmt.Errorf("the JVM's flag table puts it at %s, and its libjvm.so does not", value)
	}
	return value, nil
}
