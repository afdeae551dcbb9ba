package events

import (
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

const functionName = "code.function.name"

// withHolderName copies the name of a Method's class.
func (p *plan) withHolderName(a action, method unwinder.Path) action {
	return p.withClassName(a, method.Pointer(p.layout.ConstMethod).Pointer(p.layout.Pool).Pointer(p.layout.PoolHolder))
}

// methodName names a method, if its class is still the one whose name the kernel copied.
func (p *plan) methodName(record *unwinder.Record, address unwinder.Value) string {
	method, err := p.jvm.VM.Code.Method(codecache.MethodAddress(address))
	if err != nil || method.Class != oops.CopiedClassName(record.Event.Text) {
		return ""
	}
	return method.Class + "." + method.Name
}

// probedMethodName is methodName for a USDT probe whose first four arguments name a class and a method.
func (p *plan) probedMethodName(record *unwinder.Record) string {
	name := p.probeTexts(record.Event.Text, record.Event.Arguments[:], []int{0, 2})[1]
	if name == "" {
		return ""
	}
	return oops.CopiedClassName(record.Event.Text) + "." + name
}

func number(key string, value unwinder.Value) model.Attribute {
	return model.Int(key, int64(int32(value)))
}

func compileBySymbols(p *plan) {
	const method, id, tier, osrBCI = 0, 1, 2, 3
	task, l := unwinder.Parameter(0), &p.layout
	p.at("begin", begin(task.Pointer(l.TaskMethod), task.Load(l.TaskID, 4), task.Load(l.TaskTier, 4), task.Load(l.TaskOSR, 4)))
	p.at("end", p.withHolderName(p.end(func(record *unwinder.Record) {
		task := &record.Event.BeginArguments
		p.span("jvm.compile", record, append(known(className(record), functionName, p.methodName(record, task[method])),
			number("jvm.compile.id", task[id]), number("jvm.compile.tier", task[tier]), model.Bool("jvm.compile.osr", int32(task[osrBCI]) >= 0))...)
	}), unwinder.BeginArgument(method)))
}

func compileByUSDT(p *plan) {
	const compiler = 4
	p.at("begin", begin())
	p.atProbe("end", 6, func(a paths) action {
		return p.end(func(record *unwinder.Record) {
			attributes := known(className(record), functionName, p.probedMethodName(record))
			p.span("jvm.compile", record, known(attributes, "jvm.compile.compiler", p.literal(record.Event.Arguments[compiler]))...)
		}, a[2], a[3], a[4], a[5], a[0]).withText(a[2], a[3])
	})
}

func (p *plan) codeLog(record *unwinder.Record, role, function string, attributes ...model.Attribute) {
	message := map[string]string{"load": "Installed compiled code", "unload": "Freed compiled code"}[role]
	if function != "" {
		message += " for " + function
	}
	p.log(record, model.Log{Name: "jvm.compiled_method." + role, Message: message, Attributes: known(attributes, functionName, function)})
}

func compiledMethodBySymbols(p *plan) {
	const kind, method, id, tier, size = 0, 1, 2, 3, 4
	blob, l := unwinder.Parameter(0), &p.layout
	p.at("load", p.withHolderName(always(unwinder.Instant, func(record *unwinder.Record) {
		// This hook also fires for adapters, which are not methods.
		if blob := &record.Event.Arguments; strings.HasSuffix(p.literal(blob[kind]), "nmethod") {
			p.tally.Count += p.weight()
			if p.wanted {
				p.codeLog(record, "load", p.methodName(record, blob[method]),
					number("jvm.compile.id", blob[id]), number("jvm.compile.tier", blob[tier]), number("jvm.compiled_method.size", blob[size]))
			}
		}
	}, blob.Pointer(l.BlobName), blob.Pointer(l.BlobMethod), blob.Load(l.BlobID, 4), blob.Load(l.BlobTier, 1), blob.Load(l.BlobSize, 4)), blob.Pointer(l.BlobMethod)))
	if p.wanted {
		// Its method may be long gone, so only the id is safe to read.
		p.at("unload", p.instant(func(record *unwinder.Record) {
			p.codeLog(record, "unload", "", number("jvm.compile.id", record.Event.Arguments[0]))
		}, blob.Load(l.BlobID, 4)).withCount(false))
	}
}

func compiledMethodByUSDT(p *plan) {
	for _, role := range []string{"load", "unload"} {
		p.atProbe(role, 4, func(a paths) action {
			handle := func(record *unwinder.Record) { p.codeLog(record, role, p.probedMethodName(record)) }
			return p.instant(handle, a...).withText(a[0], a[1]).withCount(role == "load")
		})
	}
}

func deoptimizations(p *plan) {
	var names codecache.TrapNames
	p.at("trap", p.instant(func(record *unwinder.Record) {
		reason, action := names.Decode(int32(record.Event.Arguments[0]))
		log := model.Log{
			Name: "jvm.deoptimization", Message: "Deoptimised",
			Attributes: []model.Attribute{model.Text("jvm.deoptimization.reason", reason), model.Text("jvm.deoptimization.action", action)},
		}
		if line, ok := p.innermostLine(record); ok {
			log.Message += " " + line.String()
			log.Attributes = append(log.Attributes, model.Text(functionName, line.Function.Name))
			if line.Number > 0 {
				log.Attributes = append(log.Attributes, model.Int("code.line.number", int64(line.Number)))
			}
		}
		log.Message += ": " + reason
		p.log(record, log)
	}, unwinder.Parameter(1)).withStack(p.wanted))
	if p.err == nil {
		names, p.err = p.jvm.VM.Code.TrapNames()
	}
}

// innermostLine finds the Java code that is running, unless frames are missing above it.
func (p *plan) innermostLine(record *unwinder.Record) (model.Line, bool) {
	const stubs = 3
	for _, location := range p.jvm.Names.Stack(record.Frames[:min(len(record.Frames), stubs+1)]) {
		if location.Kind == model.Marker {
			break
		}
		if len(location.Lines) > 0 && location.Lines[0].Function.Java {
			return location.Lines[0], true
		}
	}
	return model.Line{}, false
}
