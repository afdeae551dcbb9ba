package running

import (
	"context"
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// These are shares of the CPU time. The alarm also needs throwingCores.
	throwingAlarm, throwingNote = 0.25, 0.05
	throwingCores               = 0.1
	minThrowingSamples          = 10
)

// exceptionOf returns the class of the exception whose stack trace a CPU sample was filling in, or nothing.
func exceptionOf(s *check.Sample) (class string) {
	filling := false
	for call := range frames.Calls(s.Stack) {
		owner, constructs := strings.CutSuffix(call.Method(), ".<init>")
		switch {
		case strings.HasSuffix(call.Method(), ".fillInStackTrace"):
			filling = true
		case filling && constructs && (owner == "java.lang.Throwable" || strings.HasSuffix(owner, "Exception") || strings.HasSuffix(owner, "Error")):
			class = owner
		default:
			return class
		}
	}
	return class
}

// throwingInCPU finds a storm of exceptions without their profile, by the CPU time that their stack traces take.
func throwingInCPU(ctx context.Context, s *check.Subject) *check.Finding {
	cpu, err := s.Profile(ctx, model.CPU)
	if err != nil {
		return nil
	}
	var throwing check.Samples
	for _, sample := range cpu.Samples {
		if class := exceptionOf(sample); class != "" {
			named := *sample
			named.Class, named.Row = class, ""
			throwing = append(throwing, thrower(&named))
		}
	}
	share, used := check.Ratio(throwing.Total(), cpu.Total()), cpu.Mean(throwing)
	if share < throwingNote || throwing.Count() < minThrowingSamples {
		return nil
	}
	title := fmt.Sprintf("creating exceptions takes %s of the CPU time, or %s cores", check.Percent(share), check.Average(used))
	finding := check.AtLevel(min(share/throwingAlarm, used/throwingCores), title, s.Record(model.Exceptions))
	finding.Look, finding.Explains = s.Look(model.CPU), []check.Claim{{Check: check.CPU}, {Check: check.Allocation}}
	finding.Look.Search = "fillInStackTrace"
	throwing.Describe(finding)
	return finding
}
