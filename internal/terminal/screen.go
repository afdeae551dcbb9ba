package terminal

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// Is reports whether a file is a terminal that can move its cursor.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" }

const (
	// Without wrapping, a line of wide characters is clipped and cannot push the others down.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	eraseLine   = "\x1b[2K"
	eraseBelow  = "\x1b[J"
	inverse     = "\x1b[7m"
	plain       = "\x1b[m"
)

// Screen is the whole of the terminal on standard output.
type Screen struct {
	// Keys delivers what is typed, Ctrl-C included. It is nil if standard input is no terminal.
	Keys  <-chan byte
	saved *term.State
}

// OpenScreen takes over the terminal until Close. A process opens one at most, since it keeps reading standard input.
func OpenScreen() *Screen {
	s := &Screen{}
	if saved, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil {
		keys := make(chan byte)
		s.Keys, s.saved = keys, saved
		go func() {
			for key := make([]byte, 1); ; keys <- key[0] {
				if _, err := os.Stdin.Read(key); err != nil {
					return
				}
			}
		}()
	}
	fmt.Print(enterScreen)
	return s
}

// Size returns the numbers of columns and rows.
func (s *Screen) Size() (width, height int) {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// Line is a row of a Screen. Its text must already have passed through Safe.
type Line struct {
	Text    string
	Heading bool
}

// Draw replaces what the screen shows.
func (s *Screen) Draw(lines []Line) error {
	width, height := s.Size()
	rows := make([]string, min(len(lines), height))
	for i := range rows {
		rows[i] = fmt.Sprintf("%s%.*s", eraseLine, width, lines[i].Text)
		if lines[i].Heading {
			rows[i] = fmt.Sprintf("%s%-*.*s%s", inverse, width, width, lines[i].Text, plain)
		}
	}
	if len(rows) < height {
		rows = append(rows, eraseBelow)
	}
	_, err := fmt.Print(home + strings.Join(rows, "\r\n"))
	return err
}

// Close gives the terminal back as it was.
func (s *Screen) Close() error {
	_, err := fmt.Print(leaveScreen)
	if s.saved != nil {
		err = errors.Join(err, term.Restore(int(os.Stdin.Fd()), s.saved))
	}
	return err
}

// ShowProgress redraws a bar on standard error, if that is a terminal. Without a total it shows the time alone.
func ShowProgress(elapsed, total time.Duration, note string) {
	const width = 30
	if !Is(os.Stderr) {
		return
	}
	text := elapsed.Truncate(time.Second).String()
	if total > 0 {
		filled := int(min(elapsed.Seconds()/total.Seconds(), 1) * width)
		text = fmt.Sprintf("[%-*s] %s of %s", width, strings.Repeat("=", filled), text, total)
	}
	fmt.Fprintf(os.Stderr, "\r%s%s  %s", eraseLine, text, note)
}

// EndProgress removes the bar.
func EndProgress() {
	if Is(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r"+eraseLine)
	}
}
