package unwinder

import (
	"errors"
	"io"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// DumpOptions say what each thread of a dump reports.
type DumpOptions struct {
	// NativeFrames keeps the frames of native code and of stubs.
	NativeFrames bool
	// Arguments are evaluated at the same moment as the stack.
	Arguments [MaxArguments]Path
}

// DumpedThread is one thread's record in a dump.
type DumpedThread struct {
	Record
	Arguments [MaxArguments]Value
	// Age is the time since the thread started, and CPU how much of that it ran.
	Age, CPU time.Duration
	Nice     int
	// Descriptor is what the thread sleeps on.
	Descriptor Descriptor
	// Places has one entry for each frame. Stack reads the thread's stack as it was.
	Places []Place
	Stack  io.ReaderAt
	// Registers are in the order of their numbers in x86 code.
	Registers []remote.Address
}

// Dump reads each thread of the JVM once, without stopping or waking any. Threads off the CPU are read by the task
// iterator, and running ones by a fast timer. It repeats until done reports that enough threads were read. No other
// goroutine may call Drain meanwhile.
func (t *Target) Dump(options DumpOptions, answer func(DumpedThread), done func() bool) (err error) {
	const frequency = 2000
	u := t.unwinder
	u.dumping.Lock()
	defer u.dumping.Unlock()
	for i, argument := range options.Arguments {
		t.config.DumpArguments[i] = argument.path
	}
	if err := t.Update(); err != nil {
		return err
	}
	contents := map[javathread.TID]frameContents{}
	drain := func() error {
		return u.Drain(func(record Record) {
			own := contents[record.Key.TID]
			if record.piece != nil {
				own.add(record.piece)
				contents[record.Key.TID] = own
			} else if e := record.Event; record.Key.Purpose == ForDump && record.Key.Target == t.ID() {
				delete(contents, record.Key.TID)
				answer(DumpedThread{
					Record: record, Arguments: e.Arguments, Places: own.places, Stack: own.stack, Registers: own.registers,
					Age: e.End.Sub(e.Begin), CPU: time.Duration(e.BeginArguments[0]), Nice: int(e.BeginArguments[1]),
					Descriptor: parseDescriptor(WaitKind(e.BeginArguments[2]), e.Text),
				})
			}
		})
	}
	var fast timers
	// A final drain keeps late records out of the next dump.
	defer func() {
		fast.stop()
		err = errors.Join(err, u.bpf.DumpJvm.Set(uint32(0)), drain())
	}()
	if err := errors.Join(
		u.bpf.DumpSerial.Set(u.lastID.Add(1)), u.bpf.DumpNative.Set(options.NativeFrames),
		u.bpf.DumpJvm.Set(t.config.Id),
	); err != nil {
		return err
	}
	for {
		if err := errors.Join(u.iterate(), drain()); err != nil || done() {
			return err
		}
		if fast.events == nil {
			if err := fast.start(u.bpf.OnTimer, ForDump, frequency); err != nil {
				return err
			}
		}
		time.Sleep(2 * time.Second / frequency)
	}
}
