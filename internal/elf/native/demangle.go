package native

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

const (
	maxMangledBytes   = 1024
	maxDemangledLog2  = 10
	maxDemangledBytes = 1 << maxDemangledLog2
)

// cloneSuffix matches what compilers append to copies and fragments of a function.
var cloneSuffix = regexp.MustCompile(`(\.(cold|part|constprop|isra|lto_priv|localalias|llvm|__uniq|clone)(\.\d+)*)+$`)

// Demangle returns a C, C++ or Rust symbol's name as in source, without parameters or clone
// suffixes. A name that cannot be demangled stays as it is. The result is valid UTF-8 of at most 1 KiB.
func Demangle(name string) string {
	if len(name) <= maxMangledBytes {
		if strings.Contains(name, ".") {
			name = cloneSuffix.ReplaceAllString(name, "")
		}
		name = tryDemangle(name)
	}
	return strings.ToValidUTF8(name[:min(len(name), maxDemangledBytes)], "?")
}

func tryDemangle(name string) (result string) {
	// The library panics where a malformed name breaks its invariants.
	defer func() {
		if recover() != nil {
			result = name
		}
	}()
	return demangle.Filter(name, demangle.NoParams, demangle.NoEnclosingParams, demangle.MaxLength(maxDemangledLog2))
}
