package dump

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot"
)

func TestAThreadThatWaitsForTheSafepointLockIsNoStraggler(t *testing.T) {
	spinner, inVM, blocked := &Thread{state: hotspot.StateInJava}, &Thread{state: hotspot.StateInVM}, &Thread{state: hotspot.StateBlocked}
	assert.Equal(t, []*Thread{spinner}, stragglers([]*Thread{inVM, spinner, blocked}, true))
	assert.Equal(t, []*Thread{inVM}, stragglers([]*Thread{inVM, blocked}, true))
	assert.Equal(t, []*Thread{inVM, spinner}, stragglers([]*Thread{inVM, spinner, blocked}, false))
}
