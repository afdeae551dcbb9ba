package dump

import "slices"

// blocker returns the thread that must let go of a lock before this one can go on, or nil.
func (t *Thread) blocker() *Thread {
	if !t.Wait.contends() {
		return nil
	}
	return t.Wait.Lock.Owner
}

// findCycles returns each cycle of waits once, without the threads that only queue behind it.
func findCycles(threads []*Thread) [][]*Thread {
	var cycles [][]*Thread
	visited := map[*Thread]bool{}
	for _, thread := range threads {
		var path []*Thread
		for ; thread != nil && !visited[thread]; thread = thread.blocker() {
			visited[thread], path = true, append(path, thread)
		}
		// A thread that owns the lock it waits for has just been given it.
		if start := slices.Index(path, thread); start >= 0 && len(path)-start > 1 {
			cycles = append(cycles, path[start:])
		}
	}
	return cycles
}

// sameCycle reports whether two dumps saw the same threads wait for the same kinds of lock in the same places.
// A GC may have moved the locks in between.
func sameCycle(a, b []*Thread) bool {
	if len(a) != len(b) {
		return false
	}
	shift := slices.IndexFunc(b, func(t *Thread) bool { return t.ID == a[0].ID })
	return shift >= 0 && slices.EqualFunc(a, slices.Concat(b[shift:], b[:shift]), func(a, b *Thread) bool {
		return a.ID == b.ID && a.Wait.Lock.Monitor == b.Wait.Lock.Monitor && a.Wait.Lock.Class == b.Wait.Lock.Class && slices.Equal(a.Stack, b.Stack)
	})
}
