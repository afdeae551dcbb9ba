package model

import (
	"cmp"
	"slices"
)

// Unit is the unit of a profile's values, as pprof and OTLP spell it.
type Unit string

// The units.
const (
	Nanoseconds Unit = "nanoseconds"
	Bytes       Unit = "bytes"
	Count       Unit = "count"
)

// ProfileInfo describes a profile type to every format, to the command and to the viewer.
type ProfileInfo struct {
	Type ProfileType
	// Unit is that of Sample.Value.
	Unit Unit
	// CountName names the column that holds Sample.Count. It is empty if there is no such column.
	CountName string
	// OTLPName and OTLPCountName replace Type and CountName in OTLP, where back ends expect other names.
	OTLPName, OTLPCountName string
	// PeriodName and PeriodUnit are the period type, after which Pyroscope names a profile.
	PeriodName string
	PeriodUnit Unit
	// Timed means that samples can have Times, and that each of their Count stands for one Period.
	Timed bool
	// Waits means that a sample with a time is one wait, which ended then, and that views and totals
	// leave out the samples whose cause is idle. OTLP has no period type for such a profile, as Pyroscope requires.
	Waits bool
	// Snapshot means that each profile is a state, which replaces the previous one and must not be added to it.
	Snapshot bool
	// Recordable means that `jvmtap record --profile` takes the type.
	Recordable bool
}

// ProfileTypes lists every profile type, in the order in which they are shown.
var ProfileTypes = []ProfileInfo{
	{Type: CPU, Unit: Nanoseconds, CountName: "samples", PeriodName: "cpu", PeriodUnit: Nanoseconds, Timed: true, Recordable: true},
	{Type: OffCPU, Unit: Nanoseconds, CountName: "off_cpu_waits", PeriodName: "off_cpu", PeriodUnit: Nanoseconds, Waits: true, Recordable: true},
	{Type: Wall, Unit: Nanoseconds, CountName: "wall_samples", PeriodName: "wall", PeriodUnit: Nanoseconds, Recordable: true},
	{Type: Alloc, Unit: Bytes, CountName: "alloc_objects", OTLPName: "alloc_space", PeriodName: "space", PeriodUnit: Bytes, Recordable: true},
	{
		Type: Lock, Unit: Nanoseconds, CountName: "lock_contentions", OTLPName: "delay", OTLPCountName: "contentions",
		PeriodName: "mutex", PeriodUnit: Count, Recordable: true,
	},
	{Type: LockOwner, Unit: Nanoseconds, PeriodName: "lock_owner", PeriodUnit: Nanoseconds, Recordable: true},
	{Type: Exceptions, Unit: Count, PeriodName: "exceptions", PeriodUnit: Count, Recordable: true},
	{Type: NativeMemory, Unit: Bytes, CountName: "native_blocks", PeriodName: "space", PeriodUnit: Bytes, Snapshot: true, Recordable: true},
	{
		Type: Heap, Unit: Bytes, CountName: "heap_objects", OTLPName: "inuse_space", OTLPCountName: "inuse_objects",
		PeriodName: "space", PeriodUnit: Bytes, Snapshot: true,
	},
	{Type: Holders, Unit: Bytes, CountName: "holders_objects", PeriodName: "space", PeriodUnit: Bytes, Snapshot: true},
}

// rank returns the type's index in ProfileTypes, or the length of that table for another program's type.
func (t ProfileType) rank() int {
	if i := slices.IndexFunc(ProfileTypes, func(info ProfileInfo) bool { return info.Type == t }); i >= 0 {
		return i
	}
	return len(ProfileTypes)
}

// Info returns the type's row of ProfileTypes. For another program's type, only Type is set.
func (t ProfileType) Info() ProfileInfo {
	if i := t.rank(); i < len(ProfileTypes) {
		return ProfileTypes[i]
	}
	return ProfileInfo{Type: t}
}

// IsSnapshot reports whether each profile of the type is a state. It also knows the names of a snapshot's other
// columns, under which other programs send theirs.
func (t ProfileType) IsSnapshot() bool {
	return t != "" && slices.ContainsFunc(ProfileTypes, func(info ProfileInfo) bool {
		return info.Snapshot && slices.Contains([]string{string(info.Type), info.CountName, info.OTLPName, info.OTLPCountName}, string(t))
	})
}

// Compare orders types as they are shown: ours first, and then the others by name.
func (t ProfileType) Compare(other ProfileType) int {
	return cmp.Or(cmp.Compare(t.rank(), other.rank()), cmp.Compare(t, other))
}
