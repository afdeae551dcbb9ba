package memory

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/cputime"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const name = "memory"

// Signal is the metric of resident memory, and the log of a kill for memory.
var Signal = signal.Signal{
	Name: name, Start: start,
	Check: func(jvm *observed.JVM) []signal.Finding {
		resident, err := New(jvm).Read()
		if err != nil {
			return []signal.Finding{{Name: name, Missing: err}}
		}
		return []signal.Finding{{Name: name, Lacks: resident.Missing}}
	},
}

const (
	// A breakdown is reused, up to its lifetime, while the resident size changes by less than 1/steadyParts.
	steadyParts = 100
	lifetime    = 5 * time.Minute
	// After a breakdown, wait backoffFactor times its cost. That limits one JVM's breakdowns to 0.2% of a core. The credit is
	// exempt, so that a short report has enough of them to see whether a large JVM grows steadily.
	backoffFactor, credit = 500, 250 * time.Millisecond
)

type source struct {
	jvm    *observed.JVM
	reader *Reader
	last   *model.ResidentMemory
	// taken is when the pages were last counted.
	taken             time.Time
	debt              bounded.Debt
	told, toldMissing bool
	// stopped is when observation of the JVM ended. killed is set if the kernel's OOM killer ended it.
	stopped time.Time
	killed  bool
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !options.Resident {
		return nil
	}
	s := &source{jvm: jvm, reader: New(jvm)}
	// Take a breakdown now, in case the JVM is killed before its first report. That report takes a new one, since a
	// starting JVM grows.
	s.take()
	s.debt = bounded.Debt{}
	return s
}

func (s *source) Report(report *model.Report, _ bool) {
	if s.killed {
		report.Logs, s.killed = append(report.Logs, killLog(s.stopped, s.taken, s.last)), false
	}
	if !s.stopped.IsZero() {
		return
	}
	if current := s.repeat() || s.debt.Owed(time.Now()) <= backoffFactor*credit && s.take(); current && report.Metrics != nil {
		report.Metrics.Resident = s.last
	}
}

// repeat reuses the last breakdown with the current total, if the resident size is about the same.
func (s *source) repeat() bool {
	if s.last == nil || s.reader.Provisional() || time.Since(s.taken) > lifetime {
		return false
	}
	total, _, err := s.jvm.Process.Resident()
	total -= s.reader.repeated
	if err != nil || max(total-s.last.Total, s.last.Total-total) > s.last.Total/steadyParts {
		return false
	}
	again := *s.last
	again.Time = time.Now()
	if again.Container != nil {
		again.Container, err = s.reader.container()
	}
	if err == nil {
		s.last = &again
	}
	return err == nil
}

func (s *source) take() bool {
	var resident *model.ResidentMemory
	var err error
	cost := cputime.Of(func() { resident, err = s.reader.Read() })
	s.debt.Add(time.Now(), backoffFactor*cost)
	switch {
	case err == nil:
		if !s.toldMissing && !s.reader.Provisional() && len(resident.Missing) > 0 {
			s.toldMissing = true
			s.jvm.Logger.Info("Some parts of this JVM's resident memory cannot be told apart", zap.Strings("missing", resident.Missing))
		}
		s.last, s.taken = resident, resident.Time
	case !s.told && !errors.Is(s.jvm.Explain(err), discovery.ErrNoProcess):
		s.told = true
		s.jvm.Logger.Warn("The resident memory cannot be broken down by use", zap.Error(err))
	}
	return err == nil
}

func (s *source) Stop() {
	exit := s.jvm.Target.Exit()
	s.stopped, s.killed = time.Now(), exit != nil && exit.KilledForMemory
}

func killLog(at, taken time.Time, last *model.ResidentMemory) model.Log {
	log := model.Log{Name: model.OOMKillLog, Time: at, Severity: model.Error, Message: "The kernel killed the JVM for memory"}
	if last == nil {
		return log
	}
	age := at.Sub(taken)
	log.Attributes = []model.Attribute{model.Int("jvm.memory.resident", last.Total), model.Int("jvm.memory.resident.age_ms", age.Milliseconds())}
	var parts []string
	for part, bytes := range last.All() {
		parts = append(parts, fmt.Sprint(part, " ", terminal.Bytes(bytes)))
		log.Attributes = append(log.Attributes, model.Int("jvm.memory.resident."+string(part), bytes))
	}
	if container := last.Container; container != nil {
		log.Message += ", under a limit of " + terminal.Bytes(container.Limit)
		log.Attributes = append(log.Attributes, model.Int("jvm.container.memory.limit", container.Limit), model.Int("jvm.container.memory.usage", container.Usage))
	}
	log.Message += fmt.Sprintf(". %s earlier it had %s resident: %s", terminal.Age(age), terminal.Bytes(last.Total), strings.Join(parts, ", "))
	return log
}
