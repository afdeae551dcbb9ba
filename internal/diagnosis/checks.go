package diagnosis

import (
	"slices"

	"github.com/jvmtap/jvmtap/internal/diagnosis/exits"
	"github.com/jvmtap/jvmtap/internal/diagnosis/gc"
	"github.com/jvmtap/jvmtap/internal/diagnosis/jit"
	"github.com/jvmtap/jvmtap/internal/diagnosis/leaks"
	"github.com/jvmtap/jvmtap/internal/diagnosis/memory"
	"github.com/jvmtap/jvmtap/internal/diagnosis/running"
	"github.com/jvmtap/jvmtap/internal/diagnosis/setup"
	"github.com/jvmtap/jvmtap/internal/diagnosis/waiting"
)

// Checks lists every check. Of two alarms with the same harm and loss, the earlier check's comes first.
var Checks = slices.Concat(
	exits.Checks,
	waiting.Checks,
	memory.Checks,
	leaks.Checks,
	jit.Checks,
	gc.Checks,
	setup.Checks,
	running.Checks,
)
