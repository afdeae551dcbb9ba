package jfr

import (
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
)

// addWait writes one wait as the JDK's event for it, or as jvmtap.Wait if the JDK has none.
func (c *chunk) addWait(wait *model.WholeWait) {
	const unknownAddress = 0
	fields := startingAt(wait.Start).duration(wait.Duration()).key(c.thread(wait.Thread)).key(c.stacks.stack(wait.Stack))
	event := eventOf(wait)
	switch event {
	case monitorEnter:
		owner := noKey
		if wait.Owner != nil && !wait.Owner.Estimated {
			owner = c.thread(wait.Owner.Thread)
		}
		fields = fields.key(c.stacks.class(wait.Class)).key(owner).long(unknownAddress)
	case monitorWait:
		fields = fields.key(c.stacks.class(wait.Class)).key(noKey).long(missingLong).bool(wait.TimedOut).long(unknownAddress)
	case threadPark:
		fields = fields.key(c.stacks.class(wait.Class)).long(missingLong).long(missingLong).long(unknownAddress)
	case threadSleep:
		fields = fields.long(missingLong)
	case socketRead:
		fields = fields.peer(wait.WaitLabels).long(missingLong).long(missingLong)
	case socketWrite:
		fields = fields.peer(wait.WaitLabels).long(missingLong)
	case fileRead, fileWrite:
		fields = fields.textIfAny(wait.Folder).long(missingLong)
	case fileForce:
		fields = fields.textIfAny(wait.Folder)
	default:
		fields = fields.text(string(wait.Cause)).textIfAny(wait.Subject())
	}
	c.add(event, fields)
}

// peer adds a socket event's host, address and port. No name is looked up, and a client's address is not known.
func (e encoded) peer(labels model.WaitLabels) encoded {
	if labels.PeerAddress == "" {
		return e.textIfAny(labels.Subject()).noText().int(missingInt)
	}
	return e.text(labels.PeerAddress).text(labels.PeerAddress).int(labels.PeerPort)
}

func (e encoded) textIfAny(value string) encoded {
	if value == "" {
		return e.noText()
	}
	return e.text(value)
}

var eventsOfMechanisms = map[model.WaitMechanism]typeID{
	model.ByMonitorEnter: monitorEnter, model.ByObjectWait: monitorWait, model.ByPark: threadPark, model.BySleep: threadSleep,
}

// ioMethods tell the direction of I/O by how the name of a method of the JDK starts.
var ioMethods = []struct {
	prefixes         []string
	onSocket, onFile typeID
}{
	{[]string{"read", "pread", "socketRead", "receive"}, socketRead, fileRead},
	{[]string{"write", "pwrite", "socketWrite", "send"}, socketWrite, fileWrite},
	{[]string{"force", "sync"}, otherWait, fileForce},
	// These may be called by a read or write of a higher layer.
	{[]string{"connect", "socketConnect", "lookup", "open"}, otherWait, otherWait},
}

func eventOf(wait *model.WholeWait) typeID {
	if event, ok := eventsOfMechanisms[wait.Mechanism]; ok {
		return event
	}
	if wait.Cause != model.CauseSocket && wait.Cause != model.CauseFile {
		return otherWait
	}
	for _, location := range wait.Stack {
		for _, line := range location.Lines {
			name := line.Function.Name
			if !line.Function.Java {
				continue
			}
			if !startsWithAny(name, "java.io.", "java.net.", "java.nio.", "sun.nio.") {
				return otherWait
			}
			for _, row := range ioMethods {
				if !startsWithAny(name[strings.LastIndexByte(name, '.')+1:], row.prefixes...) {
					continue
				}
				if wait.Cause == model.CauseSocket {
					return row.onSocket
				}
				return row.onFile
			}
		}
	}
	return otherWait
}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
