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
	{model.ClassInit, spans, []recipe{
		{fromSymbols, classInitBySymbols, withInitProbes(hooks{
			// Where an _impl exists, the other function is inlined.
			"begin": "_ZN13InstanceKlass27call_class_initializer_implE* _ZN13InstanceKlass22call_class_initializerE*",
			"end":   "_ZN13InstanceKlass40set_initialization_state_and_notify_implE* _ZN13InstanceKlass35set_initialization_state_and_notifyE*",
		})},
		{fromUSDT, classInitByUSDT, withInitProbes(hooks{"end": initProbe + "end", "error": initProbe + "error"})},
	}},
	{model.Compile, spans, []recipe{
		{fromSymbols, compileBySymbols, hooks{
			"begin": "_ZN13CompileBroker25invoke_compiler_on_methodEP11CompileTask",
			"end":   "_ZN13CompileBroker18collect_statisticsE*",
		}},
		{fromUSDT, compileByUSDT, hooks{"begin": "hotspot:method__compile__begin", "end": "hotspot:method__compile__end"}},
	}},
	{model.Monitor, spans, []recipe{
		{fromSymbols, monitorBySymbols, hooks{"call": "_ZN13ObjectMonitor26enter_with_contention_markE* _ZN13ObjectMonitor6EnterIE*"}},
		{fromUSDT, monitorByUSDT("jvm.monitor.enter"), hooks{"begin": "hotspot:monitor__contended__enter", "end": "hotspot:monitor__contended__entered"}},
	}},
	{model.Wait, spans, []recipe{
		{fromSymbols, waitBySymbols, hooks{"call": "JVM_MonitorWait"}},
		{fromUSDT, monitorByUSDT("jvm.monitor.wait"), hooks{"begin": "hotspot:monitor__wait", "end": "hotspot:monitor__waited"}},
	}},
	{model.Park, spans, []recipe{
		{fromSymbols, parkBySymbols, hooks{"call": "Unsafe_Park"}},
		{fromUSDT, parkByUSDT, hooks{"begin": "hotspot:thread__park__begin", "end": "hotspot:thread__park__end"}},
	}},
	{model.Sleep, spans, []recipe{
		{fromSymbols, sleepBySymbols, hooks{"call": "JVM_SleepNanos JVM_Sleep"}},
		{fromUSDT, sleepByUSDT, hooks{"begin": "hotspot:thread__sleep__begin", "end": "hotspot:thread__sleep__end"}},
	}},
	{model.Pinned, spans, []recipe{{fromSymbols, pinned, hooks{"call": "Unsafe_Park"}}}},
	{model.ClassLoad, logs, []recipe{
		{fromSymbols, classLoadBySymbols, hooks{
			"load":   "_ZN19ClassLoadingService19notify_class_loadedEP13InstanceKlassb",
			"unload": "_ZN19ClassLoadingService21notify_class_unloadedEP13InstanceKlass",
		}},
		{fromUSDT, classLoadByUSDT, hooks{"load": "hotspot:class__loaded", "unload": "hotspot:class__unloaded"}},
	}},
	{model.CompiledMethod, logs, []recipe{
		{fromSymbols, compiledMethodBySymbols, hooks{"load": "_ZN9CodeCache6commitEP8CodeBlob", "unload": "_ZN7nmethod5purgeE* _ZN7nmethod5flushEv"}},
		{fromUSDT, compiledMethodByUSDT, hooks{"load": "hotspot:compiled__method__load", "unload": "hotspot:compiled__method__unload"}},
	}},
	{model.Deoptimization, logs, []recipe{{fromSymbols, deoptimizations, hooks{"trap": "_ZN14Deoptimization13uncommon_trapE*"}}}},
	{model.ThreadLife, logs, []recipe{
		{fromSymbols, threadsBySymbols, hooks{"start": "_ZN10JavaThread3runEv", "stop": "_ZN10JavaThread4exitEbNS_8ExitTypeE"}},
		{fromUSDT, threadsByUSDT, hooks{"start": "hotspot:thread__start", "stop": "hotspot:thread__stop"}},
	}},
	{model.OutOfMemory, logs, []recipe{{fromSymbols, outOfMemory, hooks{"report": "_Z25report_java_out_of_memoryPKc"}}}},
	{model.Yield, onlyTotals, []recipe{
		{fromSymbols, calls, hooks{"call": "JVM_Yield"}},
		{fromUSDT, calls, hooks{"call": "hotspot:thread__yield"}},
	}},
	{model.Unpark, onlyTotals, []recipe{
		{fromSymbols, calls, hooks{"call": "Unsafe_Unpark"}},
		{fromUSDT, calls, hooks{"call": "hotspot:thread__unpark"}},
	}},
	// The USDT probes for notify fire only if a thread is waiting.
	{model.Notify, onlyTotals, []recipe{{fromSymbols, notifications, hooks{
		"one": "JVM_MonitorNotify", "compiled one": "_ZN11OptoRuntime16monitor_notify_CE*",
		"all": "JVM_MonitorNotifyAll", "compiled all": "_ZN11OptoRuntime19monitor_notifyAll_CE*",
	}}}},
}

const initProbe = "hotspot:class__initialization__"

func withInitProbes(h hooks) hooks {
	for _, name := range []string{"required", "clinit", "recursive", "concurrent", "erroneous"} {
		h[name] = hook(initProbe + name)
	}
	h["super_failed"] = initProbe + "super__failed"
	return h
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
