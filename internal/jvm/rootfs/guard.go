package rootfs

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// maxStuck limits the OS threads that can be stuck in reads that never end.
const maxStuck = 16

var errStuck = errors.New("an earlier read of a JVM's files has not ended")

// stuckReads holds the user id of each read that timed out and is still running. Even a local file system can hang: it
// may be frozen, or an overlay on FUSE.
type stuckReads struct {
	mu    sync.Mutex
	users []account
}

var readers stuckReads

// guarded runs read with a timeout, and refuses at once if an earlier read for the same user is still stuck. It calls
// release when read's resources are no longer needed.
func guarded[T any](s *stuckReads, user account, patience time.Duration, read func() (T, error), release func()) (T, error) {
	var none, result T
	var err error
	if !s.admits(user) {
		release()
		return none, errStuck
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer release()
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("reading the JVM's files: %v", cause)
			}
		}()
		result, err = read()
	}()
	select {
	case <-done:
		return result, err
	case <-time.After(patience):
		s.holdUntil(user, done)
		return none, fmt.Errorf("the JVM's files were not read within %s", patience)
	}
}

func (s *stuckReads) admits(user account) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.users) < maxStuck && !slices.Contains(s.users, user)
}

func (s *stuckReads) holdUntil(user account, done <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users = append(s.users, user)
	go func() {
		<-done
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.Index(s.users, user)
		s.users = slices.Delete(s.users, i, i+1)
	}()
}
