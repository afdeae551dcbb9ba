package pprof

import (
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Decoder turns the samples of one profile back into the model's. Its zero value is ready.
type Decoder struct {
	// locations are by their place, and nil until a sample has them.
	locations []*model.Location
}

// Sample returns a sample's stack, thread, wait and endpoint. A pprof file does not say which Java methods are native.
func (d *Decoder) Sample(s *FlatSample) model.Sample {
	text, number := s.Text, s.Number
	out := model.Sample{
		Stack: make(model.Stack, len(s.Stack)), State: text(model.ThreadStateKey), Endpoint: text(model.EndpointKey),
		Thread: model.Thread{ID: model.ThreadID(number(model.ThreadOSIDKey)), Name: text(model.ThreadNameKey), VirtualID: number(model.VirtualThreadIDKey)},
		Wait: model.WaitLabels{
			Cause: s.Cause(), PeerAddress: text(model.PeerAddressKey), PeerPort: int(number(model.PeerPortKey)),
			LocalPort: int(number(model.LocalPortKey)), Folder: text(model.FolderKey), Estimated: text(model.EstimatedKey) == "true",
		},
	}
	if out.Thread.VirtualID == 0 {
		out.Thread.JavaID = number(model.ThreadIDKey)
	}
	if d.locations == nil {
		d.locations = make([]*model.Location, len(s.of.Location))
	}
	for i, place := range s.Stack {
		if d.locations[place] == nil {
			d.locations[place] = decodeLocation(s.of.Location[place])
		}
		out.Stack[i] = d.locations[place]
	}
	return out
}

func decodeLocation(in *profile.Location) *model.Location {
	out := &model.Location{Kind: model.FrameKind(strings.Trim(string(KindOf(in)), "[]"))}
	runsJava := out.Kind != ""
	for _, line := range in.Line {
		function := &model.Function{Name: line.Function.Name, SystemName: line.Function.SystemName, File: line.Function.Filename}
		if strings.HasPrefix(function.Name, "[") {
			function.Marker = marker.Named(function.Name)
		}
		// Of the stubs, only the wrapper of a native method has a descriptor.
		function.Java = runsJava && function.Marker == marker.None && (out.Kind != model.Stub || strings.HasPrefix(function.SystemName, function.Name+"("))
		out.Lines = append(out.Lines, model.Line{Function: function, Number: int(line.Line)})
	}
	switch {
	case runsJava:
	case in.Mapping != nil:
		out.Kind, out.Mapping = model.Native, &model.Mapping{File: in.Mapping.File}
	case len(out.Lines) == 0:
		out.Kind = model.Native
	case out.Lines[0].Function.Marker != marker.None:
		out.Kind = model.Marker
	default:
		out.Kind = model.Class
	}
	return out
}
