package observed

import (
	"errors"
	"fmt"
)

// checkpointFlag is the JVM flag that names the folder for a CRaC checkpoint. Without it, the JVM takes none.
const checkpointFlag = "CRaCCheckpointTo"

// ErrCheckpointable means that a JVM gets no uprobe, because it can be checkpointed. A checkpoint would copy the
// breakpoints, and the restored JVM would crash at the first, as the kernel would know nothing of it.
var ErrCheckpointable = errors.New("the JVM can be checkpointed (-XX:" + checkpointFlag + "), and a uprobe would crash it after the restore")

// CheckUprobesAllowed returns an error unless it is known to be safe to put a uprobe in the JVM.
func (j *JVM) CheckUprobesAllowed() error {
	if !j.VM.HasFlag(checkpointFlag) {
		return nil
	}
	r := j.VM.NewReader()
	folder := r.Pointer(j.VM.Flags[checkpointFlag])
	if r.Err != nil {
		return j.Explain(fmt.Errorf("read -XX:%s: %w", checkpointFlag, r.Err))
	}
	if folder != 0 {
		return ErrCheckpointable
	}
	return nil
}
