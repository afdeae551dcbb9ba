// Package live stores what the command observes in memory, as a collector would store it in a folder.
package live

import (
	"sync"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/points"
)

// Store is a recording. Its zero value is empty, and it is safe for concurrent use.
type Store struct {
	mu     sync.Mutex
	namer  points.Namer
	memory store.Memory
}

// Add keeps one of the engine's reports. It fails once the recording is full.
func (s *Store) Add(report model.Report) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	report.Readings = s.namer.Readings(report)
	return s.memory.Add(report)
}

// Catalog returns a catalog of what has been added so far.
func (s *Store) Catalog() *store.Catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memory.Catalog()
}
