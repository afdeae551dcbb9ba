package hotspot

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// decodeModifiedUTF8 turns the JVM's encoding into valid UTF-8. The two differ in NUL, which the JVM
// writes as two bytes, and in characters past U+FFFF, which it writes as two surrogates.
func decodeModifiedUTF8(text []byte) string {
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

var primitiveNames = map[string]string{
	"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double",
}

// sourceName spells a class's internal name as Java source does: "[[La/B$C;" becomes "a.B$C[][]".
// The parts of a generated class's name that differ from run to run are left out.
func sourceName(internal string) string {
	element := strings.TrimLeft(internal, "[")
	dimensions := len(internal) - len(element)
	if primitive, ok := primitiveNames[element]; ok && dimensions > 0 {
		element = primitive
	} else if dimensions > 0 {
		element = strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";")
	}
	return strings.ReplaceAll(stableName(element), "/", ".") + strings.Repeat("[]", dimensions)
}

// numberedClasses are generated classes whose names end in a counter.
var numberedClasses = []string{
	"$$Lambda$", "/$Proxy", "/GeneratedMethodAccessor", "/GeneratedConstructorAccessor",
	"/GeneratedSerializationConstructorAccessor", "/LambdaForm$MH", "/LambdaForm$DMH", "/LambdaForm$BMH",
}

func stableName(name string) string {
	const digits = "0123456789"
	// A hidden class has its address appended, or its index if it comes from a CDS archive.
	if at := strings.LastIndex(name, "+0x"); at > 0 && strings.Trim(name[at+3:], digits+"abcdef") == "" {
		name = name[:at]
	}
	stem := strings.TrimRight(name, digits)
	for _, suffix := range numberedClasses {
		if strings.HasSuffix(stem, suffix) {
			if rest, ok := strings.CutPrefix(stem, "jdk/proxy"); ok {
				// The package of a proxy is numbered too.
				return "jdk/proxy" + strings.TrimLeft(rest, digits)
			}
			return strings.TrimSuffix(stem, "$")
		}
	}
	return name
}
