package jfr

import (
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// unreadState claims nothing of a thread's Java state. async-profiler's converter takes any other for a wall-clock sample.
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

// addWaits writes sums, since the kernel keeps no single wait. A wait is counted when it ends, so a sum ends with its interval.
func (c *chunk) addWaits(profile model.Profile) {
	const unknownAddress = 0
	end := profile.Start.Add(profile.Duration)
	for _, sample := range profile.Samples {
		class, stack := splitClass(sample.Stack)
		event, subject := monitorEnter, encoded{}.key(c.thread(sample.Thread)).key(c.stacks.stack(stack)).key(c.stacks.class(class))
		if isPark(class, stack) {
			event, subject = threadPark, subject.long(missingLong).long(missingLong)
		} else {
			subject = subject.key(noKey)
		}
		subject = subject.long(unknownAddress)
		left := time.Duration(sample.Value)
		for parts := partsOf(sample, profile); parts > 0; parts-- {
			part := left / time.Duration(parts)
			c.add(event, append(startingAt(end.Add(-part)).duration(part), subject...))
			left -= part
		}
	}
}

// partsOf cuts up an estimate that stands for many virtual threads. Whole, it would start long before the recording.
func partsOf(sample model.Sample, profile model.Profile) int {
	const maxParts = 64
	if sample.Count > 0 || sample.Thread.ID != 0 {
		return 1
	}
	return min(int((time.Duration(sample.Value)-1)/max(profile.Duration, time.Second))+1, maxParts)
}

func middleOf(profile model.Profile) time.Time { return profile.Start.Add(profile.Duration / 2) }

// splitClass takes the class off a stack's leaf. A marker in its place stays.
func splitClass(stack model.Stack) (class string, rest model.Stack) {
	if len(stack) == 0 || stack[0].Kind != model.Class {
		return "", stack
	}
	return stack[0].Lines[0].Function.Name, stack[1:]
}

var parkMethods = []string{"jdk.internal.misc.Unsafe.park", "sun.misc.Unsafe.park", "java.lang.VirtualThread.park", "java.lang.VirtualThread.parkNanos"}

// isPark goes by the method that waits, or by the lock's class if there are no Java frames.
func isPark(class string, stack model.Stack) bool {
	for _, location := range stack {
		for _, line := range location.Lines {
			name := line.Function.Name
			if line.Function.Java && !strings.HasPrefix(name, "jdk.internal.vm.Continuation.") && name != "java.lang.VirtualThread.yieldContinuation" {
				return slices.Contains(parkMethods, name)
			}
		}
	}
	return strings.HasPrefix(class, "java.util.concurrent.locks.")
}
