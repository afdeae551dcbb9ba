package discovery

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// A static pod's UID is a hash without dashes. The systemd driver writes dashes as underscores.
const podUIDPattern = `([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})`

var (
	// ID, crio-ID, docker-ID.scope, cri-containerd-ID.scope, or SLICE:cri-containerd:ID.
	containerSegment = regexp.MustCompile(`(?:^|[-:])([0-9a-f]{64})(?:\.scope)?$`)
	// podUID, or kubepods-burstable-podUID.slice.
	podSegment = regexp.MustCompile(`(?:^|-)pod` + podUIDPattern + `(?:$|\.slice)`)
	// The kubelet mounts a file from the pod's folder over /etc/hosts.
	podHostsMount = regexp.MustCompile(`/pods/` + podUIDPattern + `/etc-hosts /etc/hosts `)
)

// chooseCgroup picks the most informative of a process's cgroup paths. Under cgroup v1 there are many.
func chooseCgroup(groups []procfs.Cgroup) string {
	best, bestRank := "", -1
	for _, group := range groups {
		rank := 0
		if container, _ := parseCgroup(group.Path); container != "" {
			rank += 4
		}
		if group.Path != "/" {
			rank += 2
		}
		if group.HierarchyID == 0 || slices.Contains(group.Controllers, "name=systemd") {
			rank++
		}
		if rank > bestRank {
			best, bestRank = group.Path, rank
		}
	}
	return best
}

// parseCgroup returns the innermost container and pod that a path names.
// It goes segment by segment, since a cgroup namespace can hide any number of outer ones.
func parseCgroup(path string) (containerID, podUID string) {
	for segment := range strings.SplitSeq(path, "/") {
		if match := podSegment.FindStringSubmatch(segment); match != nil {
			// A container that encloses a pod is a Kubernetes node, as in the kind tool.
			containerID, podUID = "", strings.ReplaceAll(match[1], "_", "-")
		}
		// conmon is the monitor beside a container, and is named after it.
		if match := containerSegment.FindStringSubmatch(segment); match != nil && !strings.Contains(segment, "-conmon-") {
			containerID = match[1]
		}
	}
	return containerID, podUID
}

func podFromMounts(mountinfo []byte) string {
	if match := podHostsMount.FindSubmatch(mountinfo); match != nil {
		return string(match[1])
	}
	return ""
}
