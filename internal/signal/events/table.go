package events

import (
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/model"
)

// roles maps the names that a recipe's function uses, such as "begin", to their hooks.
type roles map[string]hooks.Hook

type origin string

const (
	fromSymbols origin = "symbols"
	fromUSDT    origin = "USDT"
)

// result is what an event produces besides its totals: spans, logs or nothing.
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
	hooks  roles
}

type event struct {
	name    model.EventName
	gives   result
	recipes []recipe
}

// table says which event comes from which hook, best first. A pause's parents come before its children,
// so that they are attached first.
var table = []event{
	{model.Safepoint, spans, []recipe{
		{fromSymbols, safepoints, roles{
			"begin":        hooks.SafepointBegin,
			"synchronized": hooks.SafepointSynchronized,
			"release":      hooks.SafepointRelease,
			"end":          hooks.SafepointEnd,
		}},
		{fromUSDT, safepoints, roles{
			"begin":        hooks.USDT("hs_private:safepoint__begin"),
			"synchronized": hooks.SafepointSynchronized,
			"release":      hooks.SafepointRelease,
			"end":          hooks.USDT("hs_private:safepoint__end"),
		}},
	}},
	{model.VMOperation, spans, []recipe{
		{fromSymbols, operationsBySymbols, roles{"request": hooks.OperationRequest, "evaluate": hooks.OperationEvaluate}},
		{fromUSDT, operationsByUSDT, roles{
			"request": hooks.USDT("hotspot:vmops__request"), "begin": hooks.USDT("hotspot:vmops__begin"), "end": hooks.USDT("hotspot:vmops__end"),
		}},
	}},
	{model.GC, spans, []recipe{
		{fromSymbols, gcBySymbols, roles{
			"begin":       hooks.GCBegin,
			"end":         hooks.GCEnd,
			"cycle begin": hooks.G1CycleBegin,
			"cycle end":   hooks.G1CycleEnd,
		}},
		// gc__begin is not used: one hit can cover several collections.
		{fromUSDT, gcByUSDT, roles{"begin": hooks.USDT("hotspot:mem__pool__gc__begin"), "end": hooks.USDT("hotspot:mem__pool__gc__end")}},
	}},
	{model.ClassInit, spans, []recipe{
		{fromSymbols, classInitBySymbols, withInitProbes(roles{"begin": hooks.ClassInitBegin, "end": hooks.ClassInitEnd})},
		{fromUSDT, classInitByUSDT, withInitProbes(roles{"end": hooks.USDT(initProbe + "end"), "error": hooks.USDT(initProbe + "error")})},
	}},
	{model.Compile, spans, []recipe{
		{fromSymbols, compileBySymbols, roles{"begin": hooks.CompileBegin, "end": hooks.CompileEnd}},
		{fromUSDT, compileByUSDT, roles{"begin": hooks.USDT("hotspot:method__compile__begin"), "end": hooks.USDT("hotspot:method__compile__end")}},
	}},
	{model.ClassLoad, logs, []recipe{
		{fromSymbols, classLoadBySymbols, roles{"load": hooks.ClassLoad, "unload": hooks.ClassUnload}},
		{fromUSDT, classLoadByUSDT, roles{"load": hooks.USDT("hotspot:class__loaded"), "unload": hooks.USDT("hotspot:class__unloaded")}},
	}},
	{model.CompiledMethod, logs, []recipe{
		{fromSymbols, compiledMethodBySymbols, roles{"load": hooks.CodeInstall, "unload": hooks.CodeFree}},
		{fromUSDT, compiledMethodByUSDT, roles{
			"load": hooks.USDT("hotspot:compiled__method__load"), "unload": hooks.USDT("hotspot:compiled__method__unload"),
		}},
	}},
	{model.Deoptimization, logs, []recipe{{fromSymbols, deoptimizations, roles{"trap": hooks.UncommonTrap}}}},
	{model.ThreadLife, logs, []recipe{
		{fromSymbols, threadsBySymbols, roles{"start": hooks.ThreadRun, "stop": hooks.ThreadExit}},
		{fromUSDT, threadsByUSDT, roles{"start": hooks.USDT("hotspot:thread__start"), "stop": hooks.USDT("hotspot:thread__stop")}},
	}},
	{model.OutOfMemory, logs, []recipe{{fromSymbols, outOfMemory, roles{"report": hooks.OutOfMemory}}}},
	{model.SystemGC, logs, []recipe{{fromSymbols, systemGC, roles{"call": hooks.SystemGC}}}},
	{model.Yield, onlyTotals, []recipe{
		{fromSymbols, calls, roles{"call": hooks.Yield}},
		{fromUSDT, calls, roles{"call": hooks.USDT("hotspot:thread__yield")}},
	}},
	{model.Unpark, onlyTotals, []recipe{
		{fromSymbols, calls, roles{"call": hooks.Unpark}},
		{fromUSDT, calls, roles{"call": hooks.USDT("hotspot:thread__unpark")}},
	}},
	// The USDT probes for notify fire only if a thread is waiting.
	{model.Notify, onlyTotals, []recipe{{fromSymbols, notifications, roles{
		"one": hooks.Notify, "compiled one": hooks.CompiledNotify, "all": hooks.NotifyAll, "compiled all": hooks.CompiledNotifyAll,
	}}}},
}

const initProbe = "hotspot:class__initialization__"

func withInitProbes(h roles) roles {
	for _, name := range []string{"required", "clinit", "recursive", "concurrent", "erroneous"} {
		h[name] = hooks.USDT(initProbe + name)
	}
	h["super_failed"] = hooks.USDT(initProbe + "super__failed")
	return h
}
