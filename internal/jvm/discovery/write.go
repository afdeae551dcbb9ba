package discovery

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

// SetFlag turns a byte of the process's private, anonymous, writable memory from 0 to 1, and refuses any other
// change. It returns false if the byte is 1 already. Nothing else in the project opens a process for writing.
func (p *Process) SetFlag(at model.Address) (written bool, err error) {
	var memory *os.File
	defer func() { _ = memory.Close() }() // It may be nil, and a write is not buffered.
	err = p.withThread(func(t thread) error {
		if err := t.checkPrivate(at); err != nil {
			return err
		}
		var value [1]byte
		if _, err := p.memory.ReadAt(value[:], int64(at)); err != nil || value[0] == 1 {
			return err
		}
		if value[0] != 0 {
			return fmt.Errorf("the byte at %#x is %d, but a flag must be 0 or 1", at, value[0])
		}
		_ = memory.Close() // From a thread that exited meanwhile.
		memory, err = t.open("mem", unix.O_WRONLY)
		return err
	})
	// The file is bound to the address space that it was opened on, so an exec after this check does not matter.
	if !p.running() {
		return false, ErrNoProcess
	}
	if errors.Is(err, fs.ErrPermission) {
		return false, fmt.Errorf("%w; writing to another user's JVM takes CAP_DAC_OVERRIDE", err)
	}
	if err != nil || memory == nil {
		return false, err
	}
	_, err = memory.WriteAt([]byte{1}, int64(at))
	return err == nil, err
}

func (t thread) checkPrivate(at model.Address) error {
	maps, err := t.open("maps", unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer maps.Close()
	return checkPrivate(maps, at)
}

// checkPrivate fails unless a write to an address can reach neither a file, nor another process, nor code.
func checkPrivate(maps io.Reader, at model.Address) error {
	private := false
	err := scanMapsLines(maps, func(line []byte) bool {
		var start, end model.Address
		var permissions, offset, device, inode string
		if _, err := fmt.Fscanf(bytes.NewReader(line), "%x-%x %s %s %s %s", &start, &end, &permissions, &offset, &device, &inode); err != nil {
			return false
		}
		private = start <= at && at < end && permissions == "rw-p" && inode == "0"
		return end <= at
	})
	if err == nil && !private {
		err = fmt.Errorf("%#x is not in private, anonymous, writable memory", at)
	}
	return err
}
