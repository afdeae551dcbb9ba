// Package otlp writes the model's profiles, spans and logs as pdata, in batches that fit a gRPC message of the default size.
package otlp

import (
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// MaxBatchBytes is gRPC's default limit, less room for what processors add.
	MaxBatchBytes = 4<<20 - 256<<10
	// fieldBytes is more than the tags, lengths and numbers around one string or small message.
	fieldBytes = 32
	// maxTextBytes is where an attribute is cut. Only a stack trace gets near it.
	maxTextBytes = 1 << 20
	truncated    = "[truncated]"
)

// Encoder makes pdata.
type Encoder struct {
	Layout                  Layout
	ScopeName, ScopeVersion string
	// Resource returns a new resource with the attributes that are sent of a JVM.
	Resource func(model.Resource) pcommon.Resource
}

// SetScope fills in an instrumentation scope.
func (e *Encoder) SetScope(scope pcommon.InstrumentationScope) {
	scope.SetName(e.ScopeName)
	scope.SetVersion(e.ScopeVersion)
}

// resourceBytes bounds the wire size of a resource and its scope.
func (e *Encoder) resourceBytes(resource pcommon.Resource) int {
	size := 2*fieldBytes + len(e.ScopeName) + len(e.ScopeVersion)
	for key, value := range resource.Attributes().All() {
		size += fieldBytes + len(key) + len(value.Str())
	}
	return size
}

func timestamp(t time.Time) pcommon.Timestamp {
	if t.IsZero() {
		return 0
	}
	return pcommon.NewTimestampFromTime(t)
}

func setValue(value pcommon.Value, attribute model.Attribute) {
	switch {
	case attribute.Type == model.IntAttribute:
		value.SetInt(attribute.Number)
	case attribute.Type == model.BoolAttribute:
		value.SetBool(attribute.Number != 0)
	case attribute.Type == model.DoubleAttribute:
		value.SetDouble(attribute.Double)
	case len(attribute.Text) > maxTextBytes:
		value.SetStr(strings.ToValidUTF8(attribute.Text[:maxTextBytes], "") + truncated)
	default:
		value.SetStr(attribute.Text)
	}
}

func putAttributes(into pcommon.Map, attributes []model.Attribute) {
	into.EnsureCapacity(len(attributes))
	for _, attribute := range attributes {
		setValue(into.PutEmpty(attribute.Key), attribute)
	}
}

func attributeBytes(attributes ...model.Attribute) int {
	size := 0
	for _, attribute := range attributes {
		size += fieldBytes + len(attribute.Key) + min(len(attribute.Text), maxTextBytes+len(truncated))
	}
	return size
}
