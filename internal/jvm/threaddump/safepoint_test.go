package threaddump

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
)

func TestAThreadThatWaitsForTheSafepointLockIsNoStraggler(t *testing.T) {
	spinner, inVM, blocked := &Thread{VMState: javathread.StateInJava}, &Thread{VMState: javathread.StateInVM}, &Thread{VMState: javathread.StateBlocked}
	assert.Equal(t, []*Thread{spinner}, FindStragglers([]*Thread{inVM, spinner, blocked}, true))
	assert.Equal(t, []*Thread{inVM}, FindStragglers([]*Thread{inVM, blocked}, true))
	assert.Equal(t, []*Thread{inVM, spinner}, FindStragglers([]*Thread{inVM, spinner, blocked}, false))
}
