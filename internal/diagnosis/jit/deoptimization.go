package jit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
)

const reasonKey = "jvm.deoptimization.reason"

func judgeDeoptimization(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	reasons, err := s.Series(ctx, "jvm.deoptimization.count", reasonKey)
	if len(reasons) == 0 {
		return nil, cmp.Or(err, errors.New("jvm.deoptimization.count was not recorded; it needs libjvm's symbols"))
	}
	var count float64
	for _, reason := range reasons {
		count += reason.Increase
	}
	commonest := slices.MaxFunc(reasons, func(a, b query.Series) int { return cmp.Compare(a.Increase, b.Increase) })
	length := check.Duration(commonest.Observed.Length())
	if !model.IsDeoptimizationStorm(count, length) {
		return nil, nil
	}
	finding := check.AtLevel(1, fmt.Sprintf("a deoptimisation storm: compiled code returns to the interpreter %.0f times a second", count/length.Seconds()),
		s.Command("trace", "deoptimization --stack"))
	// A storm is logged once a minute.
	logs, _, err := s.Since(check.MaxStretch).Logs(ctx, model.DeoptimizationStormLog)
	finding.Evidence = describeStorm(logs, commonest.Attributes[reasonKey])
	if _, share := cpuWhere(ctx, s, isDeoptimizing); share > 0 {
		finding.Evidence = append(finding.Evidence, check.Percent(share)+" of the CPU time goes to deoptimising")
		finding.Lost, finding.Look = share, s.Look(model.CPU)
		finding.Look.Search = deoptimizing
	}
	return finding, err
}

func describeStorm(logs []query.Log, reason string) []string {
	for _, log := range slices.Backward(logs) {
		text := func(key string) string { return check.Attribute(log.Attributes, key).ValueText() }
		if text("code.function.name") == "" {
			continue
		}
		lines := []string{fmt.Sprintf("most often in %s at bytecode %s, for the reason %s", text("code.function.name"), text("jvm.bytecode.index"), text(reasonKey))}
		if text("jvm.deoptimization.action") == "none" {
			lines = append(lines, "the JIT has given up recompiling it; restart the JVM, or raise -XX:PerMethodRecompilationCutoff")
		}
		return lines
	}
	return []string{"most often for the reason " + reason}
}

const deoptimizing = "Deoptimization::"

func isDeoptimizing(sample *check.Sample) bool {
	return slices.ContainsFunc(sample.Stack, func(location *model.Location) bool { return strings.HasPrefix(frames.NameOf(location), deoptimizing) })
}
