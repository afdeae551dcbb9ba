package events

import (
	"errors"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Availability says which events and USDT probes a JVM supports.
type Availability struct {
	Events []Event
	// USDT holds the names of the JVM's probes, such as "hotspot:class__loaded", sorted.
	USDT []string
}

// Event says where an event comes from, or why it is missing.
type Event struct {
	Name model.EventName
	// Source is "symbols" or "USDT". It is empty if Missing holds a reason.
	Source, Missing string
	// Hooks names the functions and USDT probes that would be used.
	Hooks []string
	// Lacks names the attributes that this JVM cannot supply, each with the reason.
	Lacks []string
}

// Available works out which events a JVM supports. It attaches nothing, and needs no BPF.
func Available(jvm *observed.JVM) Availability {
	s := newSource(jvm, &signal.Options{Spans: true, Logs: true, Metrics: true})
	available := Availability{USDT: s.hooks.USDT()}
	for _, event := range table {
		if p := s.choose(event, model.EventOptions{}); p.err != nil {
			available.Events = append(available.Events, Event{Name: event.name, Missing: p.err.Error()})
		} else {
			available.Events = append(available.Events, Event{Name: event.name, Source: string(p.origin), Hooks: p.used, Lacks: p.lacks})
		}
	}
	return available
}

func check(jvm *observed.JVM) (findings []signal.Finding) {
	for _, event := range Available(jvm).Events {
		finding := signal.Finding{Name: string(event.Name), Lacks: event.Lacks, From: event.Source}
		if event.Missing != "" {
			finding.Missing = errors.New(event.Missing)
		}
		findings = append(findings, finding)
	}
	return findings
}
