// Package leaks has the checks of what leaks beside the heap: classes and threads.
package leaks

import "github.com/jvmtap/jvmtap/internal/diagnosis/check"

// noteLevel is that of a finding which would be an alarm but for some doubt.
const noteLevel = 0.9

// Checks lists the package's checks.
var Checks = []check.Check{
	{Name: check.Metaspace, Harm: check.NearsLimit, Scope: check.WholeRange, Judge: check.Single(judgeMetaspace)},
	{
		Name: "thread_leak", Harm: check.NearsLimit, Scope: check.WholeRange, Judge: check.Single(judgeThreads),
		Explains: []check.Name{check.NativeGrowth, check.ContainerMemory},
	},
}
