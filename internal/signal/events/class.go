package events

import (
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// className is the attribute for a record whose text is a class's name.
func className(record *unwinder.Record) []model.Attribute {
	return known(nil, "jvm.class.name", oops.CopiedClassName(record.Event.Text))
}

// outcome is how an initialisation ended, in the words of HotSpot's probes.
type outcome struct{ name, failure string }

var (
	initialized = outcome{name: "end"}
	recursive   = outcome{name: "recursive"}
	concurrent  = outcome{name: "concurrent"}
	threw       = outcome{"error", "the initialiser threw an exception"}
	erroneous   = outcome{"erroneous", "an earlier initialisation of the class failed"}
	superFailed = outcome{"super_failed", "the initialisation of a superclass failed"}
)

// initEnd is the action at the end of a class's initialisation. It always takes the stack, which shows whether another
// initialiser encloses this one.
func (p *plan) initEnd(how outcome, arguments ...unwinder.Path) action {
	do := p.end(func(record *unwinder.Record) {
		const name = "jvm.class.init"
		if p.out.Refuses(name) {
			return
		}
		n := p.newSpan(name, record, append(className(record), model.Text("jvm.class.init.outcome", how.name)))
		n.Failure = how.failure
		p.traces.add(family{tid: record.Key.TID}, n, slices.ContainsFunc(p.jvm.Names.Stack(record.Frames), isInitializer))
	}, arguments...)
	if how.failure != "" {
		do.Threshold = 0
	}
	return do.withStack(true)
}

func isInitializer(location *model.Location) bool {
	return slices.ContainsFunc(location.Lines, func(line model.Line) bool { return strings.HasSuffix(line.Function.Name, ".<clinit>") })
}

func classInitBySymbols(p *plan) {
	klass, state := unwinder.Parameter(0), unwinder.Parameter(1)
	p.at("begin", begin(klass).keyed())
	for _, how := range []outcome{initialized, threw} {
		do := p.withClassName(p.initEnd(how, klass).keyed(), klass)
		do.Condition = &unwinder.Condition{Path: state, Value: unwinder.Value(p.layout.InitializationError), Equal: how == threw}
		p.at("end", do)
	}
	otherOutcomes(p)
}

func classInitByUSDT(p *plan) {
	p.atProbe("clinit", 1, func(a paths) action { return begin(a[0]).keyed() })
	for _, how := range []outcome{initialized, threw} {
		p.atProbe(how.name, 2, func(a paths) action { return p.initEnd(how, a[0]).keyed().withText(a[0], a[1]) })
	}
	otherOutcomes(p)
}

// otherOutcomes adds the outcomes in which the thread does not run the initialiser itself. Only USDT reports them.
func otherOutcomes(p *plan) {
	const pair = 1
	if !p.wanted {
		return
	}
	p.optional("the outcomes recursive, concurrent, erroneous and super_failed", func() {
		p.at("required", begin().inPair(pair))
		p.at("clinit", action{Site: unwinder.Site{Role: unwinder.End, Pair: pair}})
		for _, how := range []outcome{recursive, concurrent, erroneous, superFailed} {
			p.atProbe(how.name, 2, func(a paths) action {
				do := p.initEnd(how).inPair(pair).withCount(false).withText(a[0], a[1])
				if how == superFailed {
					// The superclass's initialisation has since reused this begin and end pair, so the duration is
					// unknown.
					do.Role = unwinder.Instant
				}
				return do
			})
		}
	})
}

// classLog logs class loads and unloads. Only loads count in the event's total.
func (p *plan) classLog(role string) action {
	return p.instant(func(record *unwinder.Record) {
		message := map[string]string{"load": "Loaded ", "unload": "Unloaded "}[role] + oops.CopiedClassName(record.Event.Text)
		p.log(record, model.Log{Name: "jvm.class." + role, Message: message, Attributes: className(record)})
	}).withCount(role == "load")
}

func classLoadBySymbols(p *plan) {
	for _, role := range []string{"load", "unload"} {
		p.at(role, p.withClassName(p.classLog(role), unwinder.Parameter(0)))
	}
}

func classLoadByUSDT(p *plan) {
	for _, role := range []string{"load", "unload"} {
		p.atProbe(role, 2, func(a paths) action { return p.classLog(role).withText(a[0], a[1]) })
	}
}
