// Package jit has the checks of the JIT compiler: a code cache that is full, and a storm of deoptimisations.
package jit

import (
	"context"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Checks lists the package's checks.
var Checks = []check.Check{
	{
		Name: check.CodeCache, Harm: check.NearsLimit, Scope: check.WholeRange, Judge: check.Single(judgeCodeCache),
		Explains: []check.Name{check.CPU, check.Burst},
	},
	{
		Name: "deoptimization", Harm: check.LosesTime, Scope: check.Stretches, Cue: model.DeoptimizationStormLog,
		Judge: check.Single(judgeDeoptimization), Explains: []check.Name{check.CPU, check.Burst},
	},
}

// cpuWhere returns the CPU samples that pass a test, and their share of all. There are none without that profile.
func cpuWhere(ctx context.Context, s *check.Subject, passes func(*check.Sample) bool) (check.Samples, float64) {
	cpu, err := s.Profile(ctx, model.CPU)
	if err != nil {
		return nil, 0
	}
	passed := cpu.Where(passes)
	return passed, check.Ratio(passed.Total(), cpu.Total())
}
