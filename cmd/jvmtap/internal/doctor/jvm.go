package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/internal/signal/links"
)

// JVM checks each signal. It only reads the JVM, and attaches no probe. A JVM with a tracer is sampled for a moment, if
// BPF can be loaded.
func JVM(ctx context.Context, jvm *observed.JVM) (checks []Check) {
	for _, s := range engine.Signals {
		for _, finding := range s.Check(jvm) {
			if finding.Name == links.Name && len(jvm.Tracers()) > 0 {
				finding = tried(ctx, jvm, finding)
			}
			checks = append(checks, checkOf(finding))
		}
	}
	checks = append(checks, symbols(jvm.LibJVM.Library))
	if err := jvm.CheckUprobesAllowed(); err != nil {
		checks = append(checks, Check{"uprobes", Failed, err.Error() + ", so whatever above needs one is left out"})
	}
	probes := len(hooks.In(jvm.LibJVM.ELF).USDT())
	if probes == 0 {
		return append(checks, Check{"USDT probes", Failed, "to trace them by name, use a JDK built with them, such as Debian's or Temurin"})
	}
	return append(checks, Check{"USDT probes", OK, fmt.Sprint(probes, " names")})
}

// IsMeasured reports whether a check's detail has figures, which are worth a line even if it is OK.
func (c Check) IsMeasured() bool { return c.Name == links.Name }

func tried(ctx context.Context, jvm *observed.JVM, untried signal.Finding) signal.Finding {
	finding, err := links.Try(ctx, jvm.Process)
	if err != nil {
		untried.Lacks = append(untried.Lacks, "samples: "+strings.ReplaceAll(err.Error(), "\n", "; "))
		return untried
	}
	return finding
}

func checkOf(finding signal.Finding) Check {
	switch {
	case finding.Missing == nil && len(finding.Lacks) > 0:
		return Check{finding.Name, Limited, "lacks " + strings.Join(finding.Lacks, "; ")}
	case finding.From != "":
		return check(finding.Name, "from "+finding.From, Failed, finding.Missing)
	default:
		return check(finding.Name, "", Failed, finding.Missing)
	}
}
