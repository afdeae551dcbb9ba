package oops

import (
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

var primitiveNames = map[string]string{
	"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double",
}

// SourceName spells a class's internal name as Java source does: "[[La/B$C;" becomes "a.B$C[][]".
// The parts of a generated class's name that differ from run to run are left out.
func SourceName(internal string) string {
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

// CopiedClassName is SourceName for an internal name that was copied from the JVM as bytes, and may end with a NUL.
func CopiedClassName(raw []byte) string { return SourceName(remote.Text(raw)) }
