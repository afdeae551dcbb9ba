// Package native is the profile of native memory that is not yet freed. It probes malloc's and mmap's families in
// whichever libraries have them. The kernel samples blocks and strikes out those that are freed, and a ledger here
// keeps their stacks.
package native

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the native profile.
var Signal = signal.Signal{
	Name: string(model.NativeMemory), Start: start,
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.Probes, kernel.Blocks = kernel.Probes || options.Native, options.Native
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		finding := signal.Finding{Name: string(model.NativeMemory)}
		found, err := findAllocators(jvm)
		if len(found) == 0 {
			finding.Missing = err
		} else if err != nil {
			finding.Lacks = []string{err.Error()}
		}
		return []signal.Finding{finding}
	},
}

// maxAllocators limits the libraries that are probed for malloc. It is more than any real process has.
const maxAllocators = 4

// allocator is a family of functions in one library.
type allocator struct {
	hooks.Allocator
	family  string
	library observed.Library
}

// findAllocators returns every library that has an allocator. It need not know which one the JVM calls, since probes
// that never fire cost nothing.
func findAllocators(jvm *observed.JVM) (found []allocator, err error) {
	libraries, err := jvm.Libraries(hooks.Malloc.IsIn, maxAllocators)
	if err == nil && len(libraries) == 0 {
		err = errors.New("no library of the JVM has malloc")
	}
	for _, library := range libraries {
		for _, family := range []hooks.Family{hooks.Malloc, hooks.Mmap} {
			if !family.IsIn(library.ELF) {
				continue
			}
			if sites, findErr := family.Find(library.ELF); findErr != nil {
				err = errors.Join(err, fmt.Errorf("%q: %w", library.Name, findErr))
			} else {
				found = append(found, allocator{sites, family.Name, library})
			}
		}
	}
	return found, err
}

type source struct {
	ledgers []*ledger
	since   time.Time
	// last is the profile at the JVM's exit, until a report takes it.
	last    *model.Profile
	stopped bool
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !options.Native {
		return nil
	}
	found, err := findAllocators(jvm)
	s := &source{since: time.Now()}
	for i, a := range found {
		l := newLedger(jvm, unwinder.Ledger(i))
		if a.family == hooks.Mmap.Name {
			// Ignore mmap calls made by malloc: that memory is counted when malloc hands it out.
			l.ignores = func(stack model.Stack) bool {
				return len(stack) > 1 && stack[1].Mapping != nil &&
					slices.ContainsFunc(found, func(a allocator) bool { return a.library.Name == stack[1].Mapping.File })
			}
		}
		if attachErr := a.attach(jvm, l, options.WalkLimit()); attachErr != nil {
			err = errors.Join(err, attachErr)
		} else {
			s.ledgers = append(s.ledgers, l)
		}
	}
	signal.Unavailable(jvm, model.NativeMemory, err)
	if len(s.ledgers) == 0 {
		return nil
	}
	return s
}

// attach attaches separate probes for allocations and frees. The first costs far more, and when the budget detaches it,
// the blocks already sampled are still tracked until they are freed.
func (a allocator) attach(jvm *observed.JVM, l *ledger, framesPerSecond int) (err error) {
	var frees, allocations []observed.Site
	for _, at := range a.Frees {
		frees = append(frees, observed.Site{At: at, Do: l.id.Free()})
	}
	parameter := func(place int, otherwise unwinder.Value) unwinder.Path {
		if place == hooks.NoParameter {
			return unwinder.Constant(otherwise)
		}
		return unwinder.Parameter(place)
	}
	for _, e := range a.Entries {
		site := unwinder.Request{
			Size: unwinder.Parameter(e.Size), Count: parameter(e.Count, 1), Access: parameter(e.Access, 1), ResultAt: parameter(e.ResultAt, 0),
		}.Entry()
		if e.Placed {
			site.Condition = &unwinder.Condition{Path: unwinder.Parameter(0), Equal: true}
		}
		allocations = append(allocations, observed.Site{At: e.At, Do: site})
	}
	for _, at := range a.Returns {
		allocations = append(allocations, observed.Site{At: at, Do: l.id.Exit(unwinder.RAX, framesPerSecond), Handle: l.add})
	}
	for _, at := range a.Clears {
		allocations = append(allocations, observed.Site{At: at, Do: l.id.Exit(unwinder.RDI, framesPerSecond), Handle: l.add})
	}
	name := "native." + a.family
	if l.frees, err = jvm.AttachWith(name+".free", frees, observed.ProbeOptions{
		Library: a.library.Library, NeedsEveryHit: true, OnPhase: onDetach(l.loseSight),
	}); err == nil {
		_, err = jvm.AttachWith(name, allocations, observed.ProbeOptions{
			Library: a.library.Library, NeedsEveryHit: true, Needs: l.frees, OnPhase: onDetach(func() { l.partial = true }),
		})
	}
	return err
}

func onDetach(do func()) func(observed.Phase) {
	return func(phase observed.Phase) {
		if phase == observed.Detached {
			do()
		}
	}
}

const partialKey = "jvm.native.partial"

// IsPartial reports whether a native profile missed allocations because its probe was over the budget.
func IsPartial(profile model.Profile) bool {
	return slices.Contains(profile.Attributes, model.Bool(partialKey, true))
}

func (s *source) profile() *model.Profile {
	profile := &model.Profile{Type: model.NativeMemory, Start: time.Now()}
	partial := false
	for _, l := range s.ledgers {
		profile.Samples, partial = append(profile.Samples, l.samples()...), partial || l.partial
	}
	profile.Attributes = []model.Attribute{
		model.Int("jvm.native.observed_ms", profile.Start.Sub(s.since).Milliseconds()), model.Bool(partialKey, partial),
	}
	return profile
}

func (s *source) Report(report *model.Report, _ bool) {
	if !s.stopped {
		s.last = s.profile()
	}
	if s.last != nil {
		report.Profiles, s.last = append(report.Profiles, *s.last), nil
	}
}

func (s *source) Stop() { s.last, s.stopped = s.profile(), true }
