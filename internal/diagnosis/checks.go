package diagnosis

import (
	"slices"

	"github.com/jvmtap/jvmtap/internal/diagnosis/exits"
	"github.com/jvmtap/jvmtap/internal/diagnosis/gc"
	"github.com/jvmtap/jvmtap/internal/diagnosis/jit"
	"github.com/jvmtap/jvmtap/internal/diagnosis/leaks"
	"github.com/jvmtap/jvmtap/internal/diagnosis/memory"
	"github.com/jvmtap/jvmtap/internal/diagnosis/setup"
)

// Checks lists every check. Of two alarms with the same harm and loss, the earlier check's comes first.
var Checks = slices.Concat(
	exits.Checks,
	memory.Checks,
	leaks.Checks,
	jit.Checks,
	gc.Checks,
	setup.Checks,
)
