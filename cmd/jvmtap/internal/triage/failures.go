package triage

import (
	"fmt"

	"github.com/jvmtap/jvmtap/internal/model"
)

// memoryFailures are the times when memory has run out.
type memoryFailures struct {
	errors           int64
	firstError, kill *model.Log
}

func (m *memoryFailures) add(log model.Log) {
	switch log.Name {
	case "jvm.out_of_memory":
		m.errors++
		if m.firstError == nil {
			m.firstError = &log
		}
	case "jvm.oom_kill":
		m.kill = &log
	}
}

func judgeKill(w *Watch) (*Finding, error) {
	kill := w.failures.kill
	if kill == nil {
		return nil, nil
	}
	finding := atLevel(1, "it was killed for memory, at "+clock(kill.Time), "sudo jvmtap memory, on the restarted JVM")
	finding.Evidence = []string{kill.Message}
	return finding, nil
}

func judgeOutOfMemory(w *Watch) (*Finding, error) {
	log := w.failures.firstError
	if log == nil {
		return nil, nil
	}
	finding := atLevel(1, "it threw "+counted(w.failures.errors, "OutOfMemoryError"), w.command("heap", "--holders"))
	finding.Evidence = []string{fmt.Sprintf("the first was at %s, on %s%s: %s", clock(log.Time),
		quoted(attribute(log.Attributes, "thread.name").Text), atPrinted(log.Attributes), log.Message)}
	return finding, nil
}
