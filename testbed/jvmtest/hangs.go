package jvmtest

import "strings"

// Hangs is a mode of the program Hangs, with its arguments, such as "crowd 100". It needs JDK 21.
func Hangs(mode string, flags ...string) Program {
	return Program{Main: "Hangs", Args: strings.Fields(mode), Flags: append([]string{"--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED"}, flags...)}
}
