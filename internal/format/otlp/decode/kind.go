package decode

import (
	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/model"
)

const kindKey = "jvm.frame.kind"

// kindMapping returns the mapping that says how a JVM's frame ran, or nil for any other frame.
func (b *builder) kindMapping(in pprofile.Location) *profile.Mapping {
	for _, attribute := range in.AttributeIndices().All() {
		if key, value, _ := b.attribute(attribute); key == kindKey && in.Lines().Len() > 0 {
			return b.kinds.Mapping(b.out, model.FrameKind(value.Str()))
		}
	}
	return nil
}
