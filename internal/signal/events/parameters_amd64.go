package events

import (
	"bytes"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/unwinder"
)

func (s *source) inFile(address unwinder.Value) native.Address {
	return native.Address(remote.Address(address) - s.jvm.LibJVM.Bias)
}

// stackParameter returns the path to a parameter past the sixth, which is passed on the stack. The path yields 0 unless
// the probe site precedes every instruction that could move the stack pointer.
func (s *source) stackParameter(entry hooks.Found, index int) unwinder.Path {
	const inRegisters, word = 6, 8
	endbr64, first := []byte{0xf3, 0x0f, 0x1e, 0xfa}, make([]byte, 4)
	start, site := entry.Function.Address, entry.Sites[0].Address
	if site != start && (site != start+4 || s.jvm.LibJVM.ELF.Read(start, first) != nil || !bytes.Equal(first, endbr64)) {
		return unwinder.Path{}
	}
	return unwinder.InRegister(unwinder.RSP).Pointer(remote.Offset(word * (1 + index - inRegisters)))
}
