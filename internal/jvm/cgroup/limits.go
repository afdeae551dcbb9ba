package cgroup

import (
	"fmt"
	"time"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/internal/model"
)

// CPUQuota returns the lowest quota of a process's group and its ancestors, rounded up to processors, or 0.
func CPUQuota(proc procfs.Proc) (int, error) { return cpuQuota.of(proc) }

var cpuQuota = query[int]{"cpu", func(g group) (lowest int) {
	for level := range g.lineage() {
		if quota, period, ok := level.quota(); ok {
			if count := int((quota-1)/period + 1); lowest == 0 || count < lowest {
				lowest = count
			}
		}
	}
	return lowest
}}

// quota returns the CPU time that the group itself may use in each period.
func (g group) quota() (quota, period time.Duration, ok bool) {
	names := []string{"cpu.max"}
	if g.isV1() {
		names = []string{"cpu.cfs_quota_us", "cpu.cfs_period_us"}
	}
	_, err := fmt.Sscan(g.text(names...), &quota, &period)
	quota, period = quota*time.Microsecond, period*time.Microsecond
	return quota, period, err == nil && quota > 0 && period > 0
}

// Memory describes the group with the lowest memory limit among a process's own and its ancestors. It is nil if none has one.
func Memory(proc procfs.Proc) (*model.ContainerMemory, error) { return memoryLimit.of(proc) }

var memoryLimit = query[*model.ContainerMemory]{"memory", func(g group) *model.ContainerMemory {
	_, memory := g.lowestMemoryLimit()
	return memory
}}

func (g group) lowestMemoryLimit() (owner group, lowest *model.ContainerMemory) {
	// Version 1 writes "no limit" as nearly the largest number.
	const unlimited = 1 << 62
	limit, usage := "memory.max", "memory.current"
	if g.isV1() {
		limit, usage = "memory.limit_in_bytes", "memory.usage_in_bytes"
	}
	for level := range g.lineage() {
		var found model.ContainerMemory
		if _, err := fmt.Sscan(level.text(limit), &found.Limit); err != nil || found.Limit <= 0 || found.Limit >= unlimited {
			continue
		}
		// Of equal limits the outer one is reached first.
		if _, err := fmt.Sscan(level.text(usage), &found.Usage); err == nil && (lowest == nil || found.Limit <= lowest.Limit) {
			owner, lowest = level, &found
		}
	}
	return owner, lowest
}
