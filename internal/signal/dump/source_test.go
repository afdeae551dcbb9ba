package dump

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
)

func TestEachHangIsLoggedOnce(t *testing.T) {
	var j journal
	now, works := time.Now(), true
	dumpsIn := func(minutes int, hangs ...hangKey) (dumps int) {
		for range 6 * minutes {
			now = now.Add(10 * time.Second)
			present := map[hangKey]bool{}
			for _, hang := range hangs {
				present[hang] = true
			}
			j.note(present, now, func() (bool, bool) { dumps++; return true, works })
		}
		return dumps
	}
	assert.Zero(t, dumpsIn(5))
	assert.Equal(t, 1, dumpsIn(60, "a"))
	assert.Equal(t, 1, dumpsIn(60, "a", "b"), "another hang")
	assert.Zero(t, dumpsIn(60, "b"), "one has ended")
	assert.Equal(t, 1, dumpsIn(60, "a", "b"), "it is back")
	works = false
	assert.Equal(t, 5, dumpsIn(5, "c"), "a dump that fails is tried each minute")
}

func TestOnlyChangesInTheCyclesAreConfirmed(t *testing.T) {
	pair := func(first javathread.Thread) []*Thread { return []*Thread{{Address: first}, {Address: first + 1}} }
	stays, unseen, fresh, fleeting := pair(10), pair(20), pair(30), pair(40)
	known := map[hangKey][]*Thread{keyOf(stays): stays, keyOf(unseen): unseen}
	current := updateCycles(known, [][]*Thread{pair(10), fresh, fleeting}, func(doubtful [][]*Thread) [][]*Thread {
		assert.ElementsMatch(t, [][]*Thread{unseen, fresh, fleeting}, doubtful)
		return [][]*Thread{unseen, fresh}
	})
	assert.Equal(t, map[hangKey][]*Thread{keyOf(stays): stays, keyOf(unseen): unseen, keyOf(fresh): fresh}, current)
}
