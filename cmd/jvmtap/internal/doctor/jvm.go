package doctor

import (
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// JVM checks each signal. It only reads the JVM, and attaches no probe.
func JVM(jvm *observed.JVM) (checks []Check) {
	for _, s := range engine.Signals {
		for _, finding := range s.Check(jvm) {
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
