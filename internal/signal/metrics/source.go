package metrics

import (
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Signal is the metrics that need no probe.
var Signal = signal.Signal{Name: name, Start: startSource, Check: check}

const name = "metrics"

type source struct {
	jvm      *observed.JVM
	reader   *Reader
	virtual  *virtualReader
	settings *model.Settings
	told     bool
}

func startSource(options *signal.Options, jvm *observed.JVM) signal.Source {
	proc, err := jvm.Process.Proc()
	if !options.Metrics || err != nil {
		return nil
	}
	s := &source{jvm: jvm, virtual: startVirtual(jvm), reader: New(jvm.VM, proc, Options{ThreadAllocation: options.ThreadAllocation})}
	if mappings, err := jvm.Process.Mappings(); err == nil {
		s.settings = readSettings(jvm.VM, mappings)
	}
	return s
}

func (s *source) Report(report *model.Report, _ bool) {
	if s.reader == nil {
		return
	}
	*report.Metrics = s.reader.addTo(*report.Metrics)
	report.Metrics.Settings = s.settings
	s.virtual.read(report.Metrics)
	if missing := s.reader.Missing(); !s.told && len(missing) > 0 {
		s.jvm.Logger.Info("This JVM cannot give some metrics", zap.Strings("missing", missing))
	}
	s.told = true
}

func (s *source) Stop() {
	s.virtual.sampler.Stop()
	s.reader = nil
}

func check(jvm *observed.JVM) []signal.Finding {
	proc, err := jvm.Process.Proc()
	if err != nil {
		return []signal.Finding{{Name: name, Missing: err}}
	}
	reader := New(jvm.VM, proc, Options{})
	reader.Read()
	return []signal.Finding{{Name: name, Lacks: reader.Missing()}}
}
