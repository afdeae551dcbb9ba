package exit

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	// maxFileBytes is how much of an hs_err file is read. The failing thread comes long before that.
	maxFileBytes = 1 << 20
	// These limit each of the two stacks, and so a record to about 64 KiB.
	maxFrames, maxLineBytes = 100, 300
)

// crash is the little that is taken from an hs_err file. The rest has the command line, the environment and the contents
// of memory, and must not be exported.
type crash struct {
	file string
	// pid is the process that the file names, in its own PID namespace.
	pid int64
	// cause is the signal or the failed check, and frame the innermost frame.
	cause, frame, thread string
	// native has all frames of the failing thread, and java only those of Java methods.
	native, java []string
}

var (
	// errorLine is like "SIGSEGV (0xb) at pc=0x7f31, pid=7, tid=8" or "Internal Error (debug.cpp:362), pid=7, tid=8".
	errorLine = regexp.MustCompile(`^# +(.*?)(?: \(0x[0-9a-f]+\) at pc=0x[0-9a-f]+)?, pid=(\d+), tid=`)
	// detailLine is the header's explanation of an error that is no signal.
	detailLine = regexp.MustCompile(`^# +((?:fatal error: |guarantee\(|assert\(|Error: |Native memory allocation ).*)`)
	threadLine = regexp.MustCompile(`^Current thread \(0x[0-9a-f]+\): +(?:[^"\[]*"(.*)"|(\w+))`)
	frameLine  = regexp.MustCompile(`^[JAjVvC] `)
	// address matches an address in the process, as in a hidden class's name, but no offset in a file or function.
	address = regexp.MustCompile(` @ 0x[0-9a-f]{12,16} \[[^\]]*\]|[ +/]0x[0-9a-f]{12,16}\b`)
	// longHex matches what may be an address anywhere else, as in the message of a failed check, or else an offset.
	longHex = regexp.MustCompile(`\+?0[xX][0-9a-fA-F]{5,}|\b0000[0-9a-fA-F]{12}\b`)
)

// parseCrash reads the start of an hs_err file, which is untrusted and may break off anywhere. pid is 0 for any other text.
func parseCrash(text string) (c crash) {
	var detail, previous string
	var stack *[]string
	inHeader := true
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		inHeader = inHeader && !strings.HasPrefix(line, "-----")
		switch {
		case strings.Contains(line, "P R O C E S S"):
			return c.with(detail)
		case inHeader && previous == "# Problematic frame:":
			c.frame = frameText(strings.TrimPrefix(line, "# "))
		case inHeader:
			if match := errorLine.FindStringSubmatch(line); match != nil && c.pid == 0 {
				c.cause = clean(match[1])
				c.pid, _ = strconv.ParseInt(match[2], 10, 64) // One that is too long is no PID.
			} else if match := detailLine.FindStringSubmatch(line); match != nil {
				detail = cmp.Or(detail, clean(match[1]))
			}
		case strings.HasPrefix(line, "Current thread") && c.thread == "":
			if match := threadLine.FindStringSubmatch(line); match != nil {
				c.thread = clean(match[1] + match[2])
			}
		case strings.HasPrefix(line, "Native frames: ") && c.native == nil:
			stack = &c.native
		case strings.HasPrefix(line, "Java frames: ") && c.java == nil:
			stack = &c.java
		case stack != nil && frameLine.MatchString(line):
			addFrame(stack, frameText(line))
		case stack != nil && strings.HasPrefix(line, "...<more frames>"):
			addFrame(stack, truncated)
		default:
			stack = nil
		}
		previous = line
	}
	return c.with(detail)
}

func (c crash) with(detail string) crash {
	if detail != "" {
		c.cause += ": " + detail
	}
	return c
}

const truncated = "[truncated]"

func addFrame(stack *[]string, frame string) {
	if len(*stack) < maxFrames {
		*stack = append(*stack, frame)
	} else {
		(*stack)[maxFrames-1] = truncated
	}
}

// frameText leaves out a frame's address. If the JVM knew nothing else of it, clean masks that.
func frameText(line string) string {
	if short := address.ReplaceAllString(line, ""); len(strings.Fields(short)) > 1 {
		line = short
	}
	return clean(line)
}

// maskAddress hides a match of longHex, unless it is an offset in a file or function, which is short and not padded.
func maskAddress(number string) string {
	isPadded := strings.HasPrefix(number, "+0x0")
	if strings.HasPrefix(number, "+") && !isPadded && len(number) <= len("+0xffffffff") {
		return number
	}
	return "[address]"
}

// clean makes a text from the file short and printable, and hides its addresses, which would give away where code is loaded.
func clean(text string) string {
	text = longHex.ReplaceAllStringFunc(text[:min(len(text), 2*maxLineBytes)], maskAddress)
	text = terminal.Safe(strings.ToValidUTF8(text, "?"))
	if len(text) > maxLineBytes {
		text = strings.ToValidUTF8(text[:maxLineBytes], "") + "…"
	}
	return strings.Clone(strings.TrimSpace(text))
}

// stacks returns both stacks as text, under their headings.
func (c crash) stacks() string {
	var text strings.Builder
	write := func(heading string, frames []string) {
		if len(frames) > 0 {
			fmt.Fprintf(&text, "%s:\n\t%s\n", heading, strings.Join(frames, "\n\t"))
		}
	}
	write("Native frames", c.native)
	write("Java frames", c.java)
	return strings.TrimSpace(text.String())
}
