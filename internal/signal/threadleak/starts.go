package threadleak

import (
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// The newest maxStarts starts are kept, each with its innermost maxFrames frames.
const maxStarts, maxFrames = 512, 128

// starter is a thread that has started another, and its stack at that moment.
type starter struct {
	thread model.Thread
	stack  model.Stack
}

// starts records who starts threads, while it is told to watch.
type starts struct {
	jvm      *observed.JVM
	probe    *observed.Probe
	watching bool
	// byID is keyed by the Thread.threadId() of the new thread.
	byID *bounded.Cache[int64, starter]
}

// watch attaches or detaches the probe. After a failure, a leak is logged without its starter.
func (s *starts) watch(on bool) {
	if on == s.watching {
		return
	}
	s.watching, s.byID = on, bounded.New[int64, starter](maxStarts)
	var err error
	switch {
	case on && s.probe == nil:
		err = s.attach()
	case on:
		err = s.jvm.Resume(s.probe)
	case s.probe != nil:
		err = s.jvm.Suspend(s.probe)
	}
	if err != nil {
		s.jvm.Logger.Info("Who starts this JVM's threads cannot be probed", zap.Error(err))
	}
}

func (s *starts) attach() error {
	found, err := hooks.In(s.jvm.LibJVM.ELF).Entry(hooks.StartThread)
	if err != nil {
		return err
	}
	// The parameter is a local JNI handle, which holds a plain address under every collector.
	id := unwinder.Parameter(1).Pointer(0).Load(s.jvm.Layout.Thread.JavaID, 8)
	do := unwinder.Site{Arguments: []unwinder.Path{id}, Emit: true, Stack: true}
	s.probe, err = s.jvm.Attach(string(event), []observed.Site{{At: found.Sites[0], Do: do, Handle: s.started}})
	return err
}

func (s *starts) started(record *unwinder.Record) {
	stack := s.jvm.Names.Stack(record.Frames)
	if len(stack) > maxFrames {
		stack = append(stack[:maxFrames:maxFrames], model.Mark(marker.Truncated))
	}
	s.byID.Put(int64(record.Event.Arguments[0]), starter{s.jvm.Names.Thread(record), stack})
}

// sawSeveral reports whether enough starts have been seen for some to be of a leak that goes on.
func (s *starts) sawSeveral() bool {
	const several = 10
	return s.watching && s.byID.Len() >= several
}

// addStarter adds the stack that has started the most of a group's threads, if any of their starts was seen.
func (s *starts) addStarter(log *model.Log, g group) {
	if !s.watching {
		return
	}
	var commonest string
	var thread model.Thread
	counts := map[string]int{}
	for _, id := range g.ids {
		start, seen := s.byID.Get(id)
		if !seen {
			continue
		}
		stack := naming.FormatStackForSpan(start.stack)
		counts[stack]++
		if counts[stack] > counts[commonest] {
			commonest, thread = stack, start.thread
		}
	}
	if commonest != "" {
		log.Attributes = append(append(log.Attributes, thread.Attributes("")...), model.Text("code.stacktrace", commonest))
	}
}
