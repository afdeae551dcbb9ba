package diagnosis

import (
	"slices"

	"github.com/jvmtap/jvmtap/internal/diagnosis/exits"
	"github.com/jvmtap/jvmtap/internal/diagnosis/memory"
	"github.com/jvmtap/jvmtap/internal/diagnosis/setup"
)

// Checks lists every check. Of two alarms with the same harm and loss, the earlier check's comes first.
var Checks = slices.Concat(
	exits.Checks,
	memory.Checks,
	setup.Checks,
)
