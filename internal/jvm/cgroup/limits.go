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

// CPUShares returns the number of processors that HotSpot makes of the CPU shares of a process's own group.
// It is 0 if the group has the default.
func CPUShares(proc procfs.Proc) (int, error) { return cpuShares.of(proc) }

var cpuShares = query[int]{"cpu", func(g group) int {
	const perProcessor, defaultWeight = 1024, 100
	var shares, weight int
	if g.isV1() {
		if _, err := fmt.Sscan(g.text("cpu.shares"), &shares); err != nil || shares == perProcessor {
			return 0
		}
		return (shares + perProcessor - 1) / perProcessor
	}
	if _, err := fmt.Sscan(g.text("cpu.weight"), &weight); err != nil || weight == defaultWeight {
		return 0
	}
	// Container runtimes map shares of 2 to 262,144 onto weights of 1 to 10,000. That loses digits, so HotSpot
	// takes the nearest number of processors.
	shares = (262142*weight-1)/9999 + 2
	return max((shares+perProcessor/2-1)/perProcessor, 1)
}}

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
		// Among equal limits, the outer group's is reached first.
		if _, err := fmt.Sscan(level.text(usage), &found.Usage); err == nil && (lowest == nil || found.Limit <= lowest.Limit) {
			owner, lowest = level, &found
		}
	}
	return owner, lowest
}
