package events

import (
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// names lists every event, whether or not a given JVM has it.
func names() []model.EventName {
	names := make([]model.EventName, len(table))
	for i, event := range table {
		names[i] = event.name
	}
	return names
}

// CheckProbe says why a USDT probe could not be attached or would never fire. Like Available, it needs no BPF.
func CheckProbe(jvm *observed.JVM, name string) error {
	return newSource(jvm, &signal.Options{}).planProbe(name).err
}
