package unwinder

import (
	"encoding/binary"
	"reflect"
	"unicode/utf16"

	"github.com/jvmtap/jvmtap/hotspot"
)

// IdentityHash is a hash of a Record's JavaID and ThreadName.
type IdentityHash uint64

// SetNameLayout has the kernel read each Java thread's id and name with its stack, from the next Update.
func (t *Target) SetNameLayout(layout hotspot.EventLayout) error {
	return fill(reflect.ValueOf(&t.config.Names).Elem(), reflect.ValueOf(layout), "EventLayout")
}

func threadName(stack *bpfStackHeader) string {
	identity := &stack.Identity
	if int(identity.NameSize) > len(identity.Name) {
		return JavaString(identity.Name[:], identity.Wide != 0) + "…"
	}
	return JavaString(identity.Name[:identity.NameSize], identity.Wide != 0)
}

// JavaString decodes a copy of a String's array, which is in UTF-16 if it is wide and in Latin-1 otherwise.
func JavaString(data []byte, wide bool) string {
	units := make([]uint16, 0, len(data))
	for ; !wide && len(data) > 0; data = data[1:] {
		units = append(units, uint16(data[0]))
	}
	for ; len(data) > 1; data = data[2:] {
		units = append(units, binary.LittleEndian.Uint16(data))
	}
	return string(utf16.Decode(units))
}
