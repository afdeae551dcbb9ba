package heap

import (
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
)

// WrongRoots is the warning that goes with the chains of a poor estimate.
const WrongRoots = "the heap changed much during the traversal, so roots may be wrong"

// HoldersProfile has one sample for each chain, whose root is the outermost frame.
func (r Result) HoldersProfile() model.Profile {
	profile := model.Profile{Type: model.Holders, Start: r.Time, Duration: r.Duration, Attributes: r.attributes()}
	if r.Estimate != nil && r.Estimate.Poor() && !r.CutShort {
		profile.Attributes = append(profile.Attributes, model.Text("jvm.heap.warning", WrongRoots))
	}
	locations := map[string]*model.Location{}
	for _, chain := range r.Chains {
		stack := make(model.Stack, 0, len(chain.Frames))
		for _, frame := range slices.Backward(chain.Frames) {
			if locations[frame] == nil {
				locations[frame] = model.Synthetic(model.Class, frame)
			}
			stack = append(stack, locations[frame])
		}
		profile.Samples = append(profile.Samples, model.Sample{Stack: stack, Count: chain.Objects, Value: chain.Bytes})
	}
	return profile
}
