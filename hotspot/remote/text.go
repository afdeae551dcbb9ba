package remote

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
	"unique"
)

// Text decodes bytes that were copied from the JVM, up to the first NUL.
func Text(raw []byte) string {
	text, _, _ := bytes.Cut(raw, []byte{0})
	return DecodeModifiedUTF8(text)
}

// DecodeModifiedUTF8 turns the JVM's encoding of text into valid UTF-8. The two differ in NUL, which the JVM writes as
// two bytes, and in characters past U+FFFF, which it writes as two surrogates.
func DecodeModifiedUTF8(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	var units []uint16
	continues := func(i int) bool { return i < len(text) && text[i]&0xc0 == 0x80 }
	for i := 0; i < len(text); i++ {
		switch b := uint16(text[i]); {
		case b < 0x80:
			units = append(units, b)
		case b&0xe0 == 0xc0 && continues(i+1):
			units = append(units, b&0x1f<<6|uint16(text[i+1]&0x3f))
			i++
		case b&0xf0 == 0xe0 && continues(i+1) && continues(i+2):
			units = append(units, b&0x0f<<12|uint16(text[i+1]&0x3f)<<6|uint16(text[i+2]&0x3f))
			i += 2
		default:
			units = append(units, utf8.RuneError)
		}
	}
	return string(utf16.Decode(units))
}

// Intern returns a shared copy of a string, so that names that many JVMs have are stored once.
func Intern(name string) string { return unique.Make(name).Value() }
