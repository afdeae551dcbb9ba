package model

import (
	"iter"
	"time"
)

// MemoryPart is a use of resident memory, and a value of jvm.memory.part.
type MemoryPart string

// The parts.
const (
	HeapPart      MemoryPart = "heap"
	MetaspacePart MemoryPart = "metaspace"
	CodePart      MemoryPart = "code"
	StacksPart    MemoryPart = "stacks"
	GCPart        MemoryPart = "gc"
	DirectPart    MemoryPart = "direct_buffers"
	MappedPart    MemoryPart = "mapped_buffers"
	MallocPart    MemoryPart = "malloc"
	FilesPart     MemoryPart = "files"
	OtherPart     MemoryPart = "other"
)

// MemoryParts has them in the order in which they are shown.
var MemoryParts = []MemoryPart{HeapPart, MetaspacePart, CodePart, StacksPart, GCPart, DirectPart, MappedPart, MallocPart, FilesPart, OtherPart}

// ResidentMemory breaks a process's resident set size down by use. It is immutable.
type ResidentMemory struct {
	Time time.Time
	// Total is the kernel's figure in bytes, but counts a page of ZGC's heap once however often it is mapped.
	Total int64
	// Parts add up to Total. One that cannot be told apart is absent, and its bytes are in OtherPart.
	Parts map[MemoryPart]int64
	// Missing has the reason for each absent part.
	Missing []string
	// Container is nil without a limit.
	Container *ContainerMemory
}

// All yields the parts that are known, in order.
func (r *ResidentMemory) All() iter.Seq2[MemoryPart, int64] {
	return func(yield func(MemoryPart, int64) bool) {
		for _, part := range MemoryParts {
			if bytes, known := r.Parts[part]; known && !yield(part, bytes) {
				return
			}
		}
	}
}

// ContainerMemory is a cgroup's limit, and the bytes that count against it.
type ContainerMemory struct {
	Limit, Usage int64
	// Anonymous is the part of Usage that no file backs, and that the kernel cannot drop. It is nil far from the limit.
	Anonymous *int64
}
