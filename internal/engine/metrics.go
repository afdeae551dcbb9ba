package engine

import (
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/metrics"
)

// metricsSource reads the metrics that need no probe. It comes first, and other sources add theirs.
type metricsSource struct {
	jvm    *observed.JVM
	reader *metrics.Reader
	told   bool
}

func startMetrics(options *Options, jvm *observed.JVM) []source {
	proc, err := jvm.Process.Proc()
	if !options.Metrics || err != nil {
		return nil
	}
	return []source{&metricsSource{jvm: jvm, reader: metrics.New(jvm.VM, proc, metrics.Options{ThreadAllocation: options.ThreadAllocation})}}
}

func (s *metricsSource) Report(report *model.Report) {
	if s.reader == nil {
		return
	}
	*report.Metrics = s.reader.Read()
	if missing := s.reader.Missing(); !s.told && len(missing) > 0 {
		s.jvm.Logger.Info("This JVM cannot give some metrics", zap.Strings("missing", missing))
	}
	s.told = true
}

func (s *metricsSource) Stop() { s.reader = nil }
