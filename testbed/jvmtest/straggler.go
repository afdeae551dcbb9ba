package jvmtest

// StragglerFlags make the loop of "Troubles straggler" run without safepoints from its first call.
var StragglerFlags = []string{
	"-XX:+UseSerialGC", "-Xcomp", "-XX:-TieredCompilation", "-XX:-UseCountedLoopSafepoints",
	"-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Troubles::checksum",
}
