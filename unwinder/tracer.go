package unwinder

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/cilium/ebpf"

	"github.com/jvmtap/jvmtap/hotspot/tracer"
)

// SetTracer says where BPF finds the current span and endpoint. A nil layout, or an error, turns the reading off. It is
// turned on or off by the next Update.
func (t *Target) SetTracer(layout *tracer.Layout) error {
	t.config.Tracer.Enabled = false
	if layout == nil {
		return nil
	}
	var program bpfTracerProgram
	if err := fill(reflect.ValueOf(&program).Elem(), reflect.ValueOf(*layout), "Tracer"); err != nil {
		return err
	}
	if err := t.unwinder.bpf.TracerPrograms.Put(t.config.Id, &program); err != nil {
		return fmt.Errorf("describe the tracer to the kernel: %w", err)
	}
	t.config.Tracer.Enabled = true
	return nil
}

func (t *Target) forgetTracer() error {
	err := t.unwinder.bpf.TracerPrograms.Delete(t.config.Id)
	if errors.Is(err, ebpf.ErrKeyNotExist) {
		return nil
	}
	return err
}

// EndpointHash identifies an EndpointName in one Target.
type EndpointHash uint64

// EndpointName is untrusted text from a JVM's heap. Either part may be empty.
type EndpointName struct {
	Method, Route string
	// Cut says that only the start of Route is here.
	Cut bool
}

// EndpointName returns the text of a Key's Endpoint. The kernel keeps the few thousand that it has seen last.
func (t *Target) EndpointName(hash EndpointHash) (EndpointName, error) {
	var name bpfEndpointName
	if err := t.unwinder.bpf.EndpointNames.Lookup(uint64(hash), &name); err != nil {
		return EndpointName{}, fmt.Errorf("look up the name of an endpoint: %w", err)
	}
	return EndpointName{
		Method: JavaString(name.Method[:min(int(name.MethodSize.Bytes), len(name.Method))], name.MethodSize.Wide),
		Route:  JavaString(name.Route[:min(int(name.RouteSize.Bytes), len(name.Route))], name.RouteSize.Wide),
		Cut:    name.RouteSize.Cut,
	}, nil
}
