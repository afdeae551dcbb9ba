package codecache

import (
	"errors"
	"regexp"
	"strconv"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Trap is a place at which compiled code has returned to the interpreter.
type Trap struct {
	// Method is like java.lang.String.charAt, and BCI an index in its bytecodes.
	Method         string
	BCI            int
	Reason, Action string
}

var trapMessage = regexp.MustCompile(`Uncommon trap: reason=(\w+) action=(\w+) pc=0x[0-9a-f]+ method=([^(\x00]+)\([^ \x00]* @ (\d{1,5})`)

// RecentTraps returns the last few traps, from the log that the JVM keeps in memory for its crash reports. A message that
// is being overwritten may mix two traps, so trust only one that repeats.
func (cc *CodeCache) RecentTraps() ([]Trap, error) {
	slot, ok := cc.vm.Symbols.Lookup("_ZN6Events15_deopt_messagesE")
	if !ok {
		return nil, errors.New("libjvm has no symbol for its log of deoptimisations")
	}
	if !cc.vm.Enabled("LogEvents") {
		return nil, errors.New("the JVM runs with -XX:-LogEvents")
	}
	// vmStructs does not describe the log. It ends with its length, the next index, the number of messages and, aligned,
	// the pointer to them.
	const logSpan, countAt, messagesAt, messageSize, maxMessages = 512, 8, 16, 272, 64
	r := cc.vm.NewReader()
	log, length := r.UpTo(r.Pointer(slot), logSpan), r.U32(cc.vm.Flags["LogEventsBufferEntries"])
	for at := remote.Offset(0); int(at) < len(log) && r.Err == nil; at += remote.WordSize {
		if log.U32(at) == length && log.U32(at+4) < length && log.U32(at+countAt) <= length {
			messages := r.UpTo(log.Pointer(at+messagesAt), int(min(length, maxMessages))*messageSize)
			return parseTraps(messages), r.Err
		}
	}
	r.Fail("the log of deoptimisations has no messages")
	return nil, r.Err
}

func parseTraps(messages []byte) (traps []Trap) {
	for _, match := range trapMessage.FindAllSubmatch(messages, -1) {
		bci, _ := strconv.Atoi(string(match[4])) // The pattern allows only a few digits.
		traps = append(traps, Trap{Method: remote.Text(match[3]), BCI: bci, Reason: string(match[1]), Action: string(match[2])})
	}
	return traps
}
