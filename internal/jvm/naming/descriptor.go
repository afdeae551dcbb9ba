package naming

import (
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// WaitLabels returns the labels of a wait, with its peer or folder if it was on a socket or file.
func WaitLabels(cause model.WaitCause, on unwinder.Descriptor) model.WaitLabels {
	labels := model.WaitLabels{Cause: cause, LocalPort: on.LocalPort, Folder: folderOf(on.Folders)}
	if on.Peer.IsValid() {
		labels.PeerAddress, labels.PeerPort = on.Peer.Addr().String(), int(on.Peer.Port())
	}
	return labels
}

// folderOf joins a path's names, without the ids in them.
func folderOf(names [][]byte) string {
	if len(names) == 0 {
		return ""
	}
	segments := make([]string, len(names))
	for i, name := range names {
		segments[i] = model.FolderSegment(strings.ToValidUTF8(string(name), "\uFFFD"))
	}
	path := strings.Join(segments, "/")
	switch {
	case len(names[0]) > 0:
		return "…/" + path
	case path == "":
		return "/"
	default:
		return path
	}
}
