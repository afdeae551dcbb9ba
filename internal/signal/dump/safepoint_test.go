package dump

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
)

func TestAThreadThatWaitsForTheSafepointLockIsNoStraggler(t *testing.T) {
	spinner, inVM, blocked := &Thread{state: javathread.StateInJava}, &Thread{state: javathread.StateInVM}, &Thread{state: javathread.StateBlocked}
	assert.Equal(t, []*Thread{spinner}, stragglers([]*Thread{inVM, spinner, blocked}, true))
	assert.Equal(t, []*Thread{inVM}, stragglers([]*Thread{inVM, blocked}, true))
	assert.Equal(t, []*Thread{inVM, spinner}, stragglers([]*Thread{inVM, spinner, blocked}, false))
}
