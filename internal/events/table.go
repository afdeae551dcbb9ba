package events

import (
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
)

// hook is a USDT probe as provider:name, or else symbols of which the first that exists is used. They are
// parted by spaces, and a final * stands for parameters that vary.
type hook string

func (h hook) isUSDT() bool           { return strings.Contains(string(h), ":") }
func (h hook) alternatives() []string { return strings.Fields(string(h)) }

// hooks holds a recipe's hooks by the roles that its function knows them by.
type hooks map[string]hook

type origin string

const (
	fromSymbols origin = "symbols"
	fromUSDT    origin = "USDT"
)

// result is what an event gives besides its totals.
type result uint8

const (
	onlyTotals result = iota
	spans
	logs
)

// recipe is one way to get an event.
type recipe struct {
	origin origin
	build  func(*plan)
	hooks  hooks
}

type event struct {
	name    model.EventName
	gives   result
	recipes []recipe
}

const safepointCounter = "_ZN20SafepointSynchronize18_safepoint_counterE"

// table says which event comes from which hook, best first. A pause's parents come before its children,
// so that they are attached first.
var table = []event{
	{model.Safepoint, spans, []recipe{
		{fromSymbols, safepoints, hooks{
			"begin":        "_ZN20SafepointSynchronize5beginEv",
			"synchronized": "_ZN14RuntimeService29record_safepoint_synchronizedE*",
			"end":          "_ZN14RuntimeService20record_safepoint_endE*",
		}},
		{fromUSDT, safepoints, hooks{
			"begin":        "hs_private:safepoint__begin",
			"synchronized": "_ZN14RuntimeService29record_safepoint_synchronizedE*",
			"end":          "hs_private:safepoint__end",
		}},
	}},
	{model.VMOperation, spans, []recipe{
		{fromSymbols, operationsBySymbols, hooks{
			"request":    "_ZN8VMThread7executeEP12VM_Operation",
			"evaluate":   "_ZN12VM_Operation8evaluateEv",
			"current":    "_ZN8VMThread17_cur_vm_operationE",
			"safepoints": safepointCounter,
		}},
		{fromUSDT, operationsByUSDT, hooks{"request": "hotspot:vmops__request", "begin": "hotspot:vmops__begin", "end": "hotspot:vmops__end"}},
	}},
	{model.GC, spans, []recipe{
		{fromSymbols, gcBySymbols, hooks{
			"begin":       "_ZN15GCMemoryManager8gc_beginEbbb",
			"end":         "_ZN15GCMemoryManager6gc_endEbbbbN7GCCause5CauseE*",
			"safepoints":  safepointCounter,
			"cycle begin": "_ZN16G1ConcurrentMark22concurrent_cycle_startEv",
			"cycle end":   "_ZN16G1ConcurrentMark20concurrent_cycle_endE*",
		}},
		// gc__begin is no use: one hit can stand for several collections.
		{fromUSDT, gcByUSDT, hooks{"begin": "hotspot:mem__pool__gc__begin", "end": "hotspot:mem__pool__gc__end"}},
	}},
}

// symbolPrefixes lets one pass over a symbol table find all hooks.
func symbolPrefixes() []string {
	var prefixes []string
	for _, event := range table {
		for _, recipe := range event.recipes {
			for _, hook := range recipe.hooks {
				if !hook.isUSDT() {
					prefixes = append(prefixes, strings.Fields(strings.ReplaceAll(string(hook), "*", ""))...)
				}
			}
		}
	}
	return prefixes
}
