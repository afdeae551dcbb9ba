package events

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/elf/usdt"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// probeFamily holds the facts that the ELF notes lack about the USDT probes with one name prefix.
type probeFamily struct {
	prefix string
	// texts are the arguments that point to text, each followed by its length.
	texts []int
	// flag is the JVM flag that must be on for the probe to fire.
	flag string
}

var probeFamilies = []probeFamily{
	{prefix: "hotspot:class__", texts: []int{0}},
	{prefix: "hotspot:compiled__method__", texts: []int{0, 2, 4}},
	{prefix: "hotspot:mem__pool__", texts: []int{0, 2}},
	{prefix: "hotspot:method__compile__", texts: []int{0, 2, 4, 6}},
	{prefix: "hotspot:method__", texts: []int{1, 3, 5}, flag: "DTraceMethodProbes"},
	{prefix: "hotspot:monitor__", texts: []int{2}, flag: "DTraceMonitorProbes"},
	{prefix: "hotspot:object__alloc", texts: []int{1}, flag: "DTraceAllocProbes"},
	{prefix: "hotspot:thread__st", texts: []int{0}},
	{prefix: "hotspot:vmops__", texts: []int{0}},
}

func familyOf(probe string) probeFamily {
	for _, family := range probeFamilies {
		if strings.HasPrefix(probe, family.prefix) {
			return family
		}
	}
	return probeFamily{}
}

// checkGate fails if the JVM flag that enables a probe is off. The probe's silence would look like an absence of
// events.
func (p *plan) checkGate(probe string) {
	if flag := familyOf(probe).flag; flag != "" && !p.jvm.VM.Enabled(flag) {
		p.fail(fmt.Errorf("the USDT probe %s fires only with -XX:+%s", probe, flag))
	}
}

// planProbe makes a log of each hit of any USDT probe.
func (s *source) planProbe(name string) *plan {
	p := &plan{source: s, event: model.EventName(name), raw: true, wanted: true, roles: roles{"probe": hooks.USDT(name)}}
	p.settings.Stack = s.options.USDTStack
	if !strings.Contains(name, ":") {
		p.fail(errors.New(`a USDT probe is named as provider:name, such as "hotspot:class__loaded"`))
	}
	found := p.entry("probe")
	p.add(found, func(site int) action {
		specs := found.Probes[site].Args
		specs = specs[:min(len(specs), unwinder.MaxArguments)]
		arguments := make(paths, len(specs))
		for i, spec := range specs {
			arguments[i] = pathOf(spec)
		}
		texts := slices.DeleteFunc(slices.Clone(familyOf(name).texts), func(i int) bool {
			return i+1 >= len(specs) || specs[i].Kind == usdt.Unsupported || specs[i+1].Kind == usdt.Unsupported
		})
		do := p.instant(func(record *unwinder.Record) { p.logHit(record, specs, texts) }, arguments...)
		if len(texts) > 0 {
			return do.withText(arguments[texts[0]], arguments[texts[0]+1])
		}
		return do
	})
	return p
}

func (p *plan) logHit(record *unwinder.Record, specs []usdt.Arg, texts []int) {
	if p.out.Refuses(string(p.event)) {
		return
	}
	log, values, read := model.Log{Name: string(p.event)}, record.Event.Arguments[:], p.probeTexts(record.Event.Text, record.Event.Arguments[:], texts)
	var words []string
	for i := 0; i < len(specs); i++ {
		key := "usdt.arg" + strconv.Itoa(i)
		if at := slices.Index(texts, i); at >= 0 && read[at] != "" {
			log.Attributes, words = append(log.Attributes, model.Text(key, read[at])), append(words, read[at])
			i++
		} else if specs[i].Kind != usdt.Unsupported {
			number := specs[i].Extend(int64(values[i]))
			log.Attributes, words = append(log.Attributes, model.Int(key, number)), append(words, strconv.FormatInt(number, 10))
		}
	}
	log.Message = strings.Join(words, " ")
	p.log(record, log)
}

// probeTexts reads the texts among a probe's arguments. The kernel copied the first. The others are read
// now, and are trusted only if the first is still in its place.
func (s *source) probeTexts(first []byte, arguments []unwinder.Value, texts []int) []string {
	read := make([]string, len(texts))
	for i, at := range slices.Backward(texts) {
		if len(texts) > 1 {
			read[i] = s.jvm.VM.TextAt(remote.Address(arguments[at]), min(int(int32(arguments[at+1])), unwinder.MaxText))
		}
	}
	if copied := remote.Text(first); len(texts) > 0 && read[0] != copied {
		clear(read)
		read[0] = copied
	}
	return read
}
