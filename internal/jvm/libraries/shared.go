package libraries

import "sync"

// shared holds reference-counted values, each created once per key.
type shared[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	users int
	value func() (V, error)
}

// acquire returns a key's value, creating it if it has no user yet. Only callers with the same key wait for that.
func (s *shared[K, V]) acquire(key K, create func() (V, error)) (V, error) {
	s.mu.Lock()
	e := s.entries[key]
	if e == nil {
		if s.entries == nil {
			s.entries = map[K]*entry[V]{}
		}
		e = &entry[V]{value: sync.OnceValues(create)}
		s.entries[key] = e
	}
	e.users++
	s.mu.Unlock()
	made := false
	defer func() {
		if !made {
			s.release(key)
		}
	}()
	value, err := e.value()
	made = err == nil
	return value, err
}

// release reports whether the caller was the last user, who frees the value.
func (s *shared[K, V]) release(key K) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[key]
	e.users--
	if e.users == 0 {
		delete(s.entries, key)
	}
	return e.users == 0
}
