// Package observed holds one JVM under observation: its memory layout, its entry in the BPF maps, its native libraries
// and its probes. A JVM is used by a single goroutine, and Close frees all of it.
package observed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/endpoint"
	"github.com/jvmtap/jvmtap/internal/jvm/libraries"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// JVM is a JVM that is ready to be read.
type JVM struct {
	Process  *discovery.Process
	Resource model.Resource
	VM       *hotspot.VM
	LibJVM   LibJVM
	Logger   *zap.Logger

	// Layout is set by ReadLayout or Watch.
	Layout *hotspot.Layout
	// Target, Names and Endpoints are set by Watch.
	Target    *unwinder.Target
	Names     *naming.Namer
	Endpoints *endpoint.Names
	// Unblocked says that in the interval that is ending, the scheduler has shown no thread waiting for a lock or for another thread.
	Unblocked bool

	host       *Host
	libraries  *libraries.Opener
	modules    map[discovery.Mapping]*module
	held       []*libraries.Library
	lastModule codecache.Cookie
	symbols    int
	probes     []*Probe
	groups     []*group
	handlers   map[unwinder.SiteID]func(*unwinder.Record)
	tracing    tracing
	budget     budget
}

// LibJVM is the libjvm.so that a process maps.
type LibJVM struct {
	*libraries.Library
	// Bias is added to an address in the file to get the address in the process.
	Bias remote.Address
}

// Lookup implements vmstructs.Symbols.
func (l LibJVM) Lookup(name string) (remote.Address, bool) {
	symbol, ok := l.ELF.Lookup(name)
	if !ok {
		return 0, false
	}
	return remote.Address(symbol.Address) + l.Bias, true
}

func biasOf(file *native.File, mapping discovery.Mapping) (remote.Address, error) {
	address, ok := file.AddressAt(mapping.Offset)
	if !ok {
		return 0, fmt.Errorf("no segment of %q starts at its mapping's offset", mapping.Path)
	}
	return remote.Address(mapping.Start) - remote.Address(address), nil
}

// Open waits for a JVM to finish starting, and reads its layout. It needs no BPF. The caller must close the process,
// after the JVM. If the process exits first, the error is discovery.ErrNoProcess.
func Open(ctx context.Context, host *Host, process *discovery.Process) (*JVM, error) {
	j := &JVM{
		Process: process, Resource: process.Resource, host: host, libraries: host.libraries.For(process), modules: map[discovery.Mapping]*module{},
		Logger: host.options.Logger.With(zap.Int32("pid", int32(process.Resource.PID)), zap.String("service", process.Resource.ServiceName)),
	}
	if err := Guard(func() error { return j.open(ctx) }); err != nil {
		return nil, errors.Join(j.Explain(err), j.Close())
	}
	runtime := j.VM.Runtime()
	j.Resource.RuntimeName, j.Resource.RuntimeVersion = runtime.VMName, runtime.Version
	j.Resource.RuntimeDescription = runtime.VMName + " " + runtime.VMVersion
	return j, nil
}

// Explain turns the failure of a read into discovery.ErrNoProcess if the JVM is ending.
func (j *JVM) Explain(err error) error {
	// An exiting process loses its memory some time before the kernel announces the exit.
	mappings, failure := j.Process.Mappings()
	if errors.Is(failure, discovery.ErrNoProcess) || failure == nil && !slices.ContainsFunc(mappings, discovery.Mapping.IsLibJVM) {
		return discovery.ErrNoProcess
	}
	return err
}

func (j *JVM) open(ctx context.Context) error {
	mappings, err := j.Process.Mappings()
	if err != nil {
		return err
	}
	index := slices.IndexFunc(mappings, discovery.Mapping.IsLibJVM)
	if index < 0 {
		return discovery.ErrNotJVM
	}
	if j.LibJVM.Library, err = j.libraries.Open(mappings[index]); err != nil {
		return fmt.Errorf("open %q: %w", mappings[index].Path, err)
	}
	if symbols := j.LibJVM.Symbols; symbols.DebugFile == "" && len(symbols.Refused) > 0 {
		j.Logger.Warn("A debug file of libjvm was refused", zap.Error(errors.Join(symbols.Refused...)))
	}
	if j.LibJVM.Bias, err = biasOf(j.LibJVM.ELF, mappings[index]); err != nil {
		return err
	}
	// A program may load libjvm long before it creates the JVM, and a large heap takes minutes to pre-touch. The JVM's
	// tables can also look corrupt or incomplete while they are being filled in, so any other error counts only once it
	// has persisted.
	const lasting, lastingTries = 2 * time.Second, 3
	var waited, lastStarting time.Duration
	for failures := 0; ; {
		j.VM, err = hotspot.Open(j.Process.Memory(), j.LibJVM)
		failures++
		if errors.Is(err, vmstructs.ErrNotReady) {
			failures, lastStarting = 0, waited
		}
		if err == nil || errors.Is(err, vmstructs.ErrNotHotSpot) || failures >= lastingTries && waited-lastStarting > lasting {
			return err
		}
		pause := min(20*time.Millisecond+waited/8, 5*time.Second)
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-j.Process.Done():
			return discovery.ErrNoProcess
		case <-time.After(pause):
			waited += pause
		}
	}
}

// ReadLayout reads the offsets needed to walk the JVM's stacks, unless it already has. It needs no BPF.
func (j *JVM) ReadLayout() (err error) {
	// An attempt fails if a thread exits while the thread list is being read.
	for try := 0; j.Layout == nil && try < 5; try++ {
		var layout *hotspot.Layout
		if layout, err = j.VM.Layout(); err == nil {
			j.Layout = layout
		}
	}
	if err != nil {
		return j.Explain(err)
	}
	return nil
}

// Watch prepares the JVM's entry in the kernel. Sampling starts with the first Refresh.
func (j *JVM) Watch() (err error) {
	if err := j.ReadLayout(); err != nil {
		return err
	}
	if j.Names, err = naming.New(j.VM, j.host.options.MaxDepth); err != nil {
		return j.Explain(err)
	}
	j.Target, err = j.host.options.Unwinder.NewTarget(j.Process.PIDFD(), j.Layout, j.statusPath())
	if err != nil {
		return err
	}
	j.Endpoints = endpoint.New(j.Target.EndpointName, j.Drop)
	// Ignore the error: the fields needed for thread names are set even if one that only events need is missing.
	events, _ := j.VM.EventLayout()
	return j.Target.SetNameLayout(events)
}

// ThreadObject returns the path by which BPF reads the current thread's java.lang.Thread. For a virtual thread it leads
// to the carrier's.
func (j *JVM) ThreadObject() unwinder.Path {
	thread := &j.Layout.Thread
	if thread.ObjectIsHandle {
		return unwinder.CurrentThread().Pointer(thread.Object).Root(0)
	}
	return unwinder.CurrentThread().Root(thread.Object)
}

func (j *JVM) statusPath() unwinder.Path {
	path := j.ThreadObject()
	if holder := j.Layout.Thread.JavaHolder; holder != 0 {
		path = path.Reference(holder)
	}
	return path.Load(j.Layout.Thread.JavaStatus, 4)
}

// Drop counts lost data in the engine's statistics.
func (j *JVM) Drop(limit string, count int) {
	j.host.options.Dropped(j.Process.Resource.PID, limit, int64(count))
}

// Close detaches from the JVM and frees all that was kept for it.
func (j *JVM) Close() error {
	errs := []error{j.DetachProbes()}
	if j.Target != nil {
		errs = append(errs, j.Target.Close())
	}
	errs = append(errs, j.dropModules(func(discovery.Mapping) bool { return true }))
	errs = append(errs, inParallel(j.held, (*libraries.Library).Close))
	if j.LibJVM.Library != nil {
		errs = append(errs, j.LibJVM.Close())
	}
	return errors.Join(errs...)
}
