package diagnosis

import (
	"slices"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
)

// Checks lists every check. Of two alarms with the same harm and loss, the earlier check's comes first.
var Checks = slices.Concat[[]check.Check]()
