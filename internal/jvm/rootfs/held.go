package rootfs

import (
	"errors"
	"os"
	"strconv"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Held is the files of a process, which stay readable after it has ended. It keeps the process's mounts alive, as the
// process itself does, so close it soon after that.
type Held struct {
	files     *FS
	namespace *os.File
}

// Hold holds the files of a process. As with Read, the caller must check afterwards that the PID was not reused.
func Hold(pid model.PID) (*Held, error) {
	proc := "/proc/" + strconv.Itoa(int(pid))
	// Without this, the kernel detaches a container's volumes from its root as its last process ends.
	namespace, err := os.Open(proc + "/ns/mnt")
	if err != nil {
		return nil, err
	}
	files, err := open(proc)
	if err != nil {
		return nil, errors.Join(err, namespace.Close())
	}
	files.mounts = nil
	return &Held{files, namespace}, nil
}

// ReadAndClose is Read for held files.
func ReadAndClose[T any](h *Held, read func(*FS) (T, error)) (T, error) {
	return guarded(&readers, h.files.user.id, patience, func() (T, error) { return read(h.files) }, h.Close)
}

// Close releases the files.
func (h *Held) Close() {
	// Neither was written.
	_, _ = h.files.root.Close(), h.namespace.Close()
}

// Absolute returns a path as from the process's root. One that cannot be resolved stays as it is.
func (f *FS) Absolute(name string) string {
	if len(name) > 0 && name[0] == '/' {
		return name
	}
	return f.workdir + name
}
