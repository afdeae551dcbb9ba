package jfr

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// unreadState is the thread state for a sample whose Java state is unknown. async-profiler's converter would take any
// other for a wall-clock sample.
const unreadState = "STATE_DEFAULT"

func (c *chunk) addCPU(profile model.Profile) {
	state := c.constants.intern(threadStateType, encoded{}.text(unreadState))
	for _, sample := range profile.Samples {
		thread, stack := c.thread(sample.Thread), c.stacks.stack(sample.Stack)
		for i := range int(sample.Count) {
			// A sample whose time was lost still counts.
			at := middleOf(profile)
			if i < len(sample.Times) {
				at = sample.Times[i]
			}
			c.add(executionSample, startingAt(at).key(thread).key(stack).key(state))
		}
	}
}

func (c *chunk) addAllocations(profile model.Profile) {
	for _, sample := range profile.Samples {
		class, stack := splitClass(sample.Stack)
		c.add(allocationSample, startingAt(middleOf(profile)).key(c.thread(sample.Thread)).key(c.stacks.stack(stack)).key(c.stacks.class(class)).long(sample.Value))
	}
}

func (c *chunk) addLockOwners(profile model.Profile) {
	for _, sample := range profile.Samples {
		class, stack := splitClass(sample.Stack)
		c.add(lockOwnerSample, startingAt(middleOf(profile)).key(c.thread(sample.Thread)).key(c.stacks.stack(stack)).key(c.stacks.class(class)).long(sample.Value))
	}
}

func middleOf(profile model.Profile) time.Time { return profile.Start.Add(profile.Duration / 2) }

// splitClass takes the class off a stack's leaf. A marker in its place stays.
func splitClass(stack model.Stack) (class string, rest model.Stack) {
	if len(stack) == 0 || stack[0].Kind != model.Class {
		return "", stack
	}
	return stack[0].Lines[0].Function.Name, stack[1:]
}
