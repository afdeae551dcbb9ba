package metrics

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/internal/jvm/rootfs"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	maxCgroupDepth = 32
	maxQuotaBytes  = 64
)

var errCgroupHidden = errors.New("the JVM's cgroup is not visible; run the collector in the host's cgroup namespace")

// processQuota looks in our own cgroup mounts, and where our cgroup namespace hides the process's group, in the process's.
func processQuota(ourMount string, proc procfs.Proc) (int, error) {
	groups, err := proc.Cgroups()
	if err != nil {
		return 0, err
	}
	quota, err := cgroupQuota(ourMount, groups)
	if !errors.Is(err, errCgroupHidden) {
		return quota, err
	}
	return rootfs.Read(model.PID(proc.PID), func(files *rootfs.FS) (int, error) { return mountedQuota(files, files.Mounts(), groups) })
}

// cpuGroup returns the cgroup that limits CPU time.
func cpuGroup(groups []procfs.Cgroup) (group procfs.Cgroup, ok bool) {
	i := slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return slices.Contains(g.Controllers, "cpu") })
	if i < 0 {
		i = slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 })
	}
	if i < 0 {
		return group, false
	}
	return groups[i], true
}

func cgroupQuota(mount string, groups []procfs.Cgroup) (int, error) {
	group, ok := cpuGroup(groups)
	if !ok {
		return 0, nil
	}
	top := "."
	if group.HierarchyID != 0 {
		top = "cpu"
	}
	return lowestQuota(os.DirFS(mount), top, group)
}

// mountedQuota relies on the kernel showing us both a mount's root and a group's path from our own namespace.
func mountedQuota(files fs.FS, mounts []rootfs.Mount, groups []procfs.Cgroup) (int, error) {
	group, _ := cpuGroup(groups)
	for _, mount := range slices.Backward(mounts) {
		holds := mount.Type == "cgroup2"
		if group.HierarchyID != 0 {
			holds = mount.Type == "cgroup" && slices.Contains(strings.Split(mount.Options, ","), "cpu")
		}
		if below, ok := strings.CutPrefix(group.Path+"/", strings.TrimSuffix(mount.Root, "/")+"/"); holds && ok {
			group.Path = "/" + below
			return lowestQuota(files, mount.Point, group)
		}
	}
	return 0, errCgroupHidden
}

// lowestQuota returns the lowest quota of a group and its ancestors in a folder, rounded up to processors, or 0.
func lowestQuota(files fs.FS, top string, group procfs.Cgroup) (int, error) {
	if _, err := fs.Stat(files, path.Join(top, group.Path)); err != nil || slices.Contains(strings.Split(group.Path, "/"), "..") {
		return 0, errCgroupHidden
	}
	if strings.Count(group.Path, "/") > maxCgroupDepth {
		return 0, fmt.Errorf("the JVM's cgroup is more than %d deep", maxCgroupDepth)
	}
	names := []string{"cpu.max"}
	if group.HierarchyID != 0 {
		names = []string{"cpu.cfs_quota_us", "cpu.cfs_period_us"}
	}
	lowest := 0
	for level := path.Join("/", group.Path); ; level = path.Dir(level) {
		var text strings.Builder
		for _, name := range names {
			// A level without the controller has no file, and so no limit.
			if file, err := files.Open(path.Join(top, level, name)); err == nil {
				_, _ = io.CopyN(&text, file, maxQuotaBytes)
				_ = file.Close()
			}
		}
		var quota, period int
		if _, err := fmt.Sscan(text.String(), &quota, &period); err == nil && quota > 0 && period > 0 {
			if count := (quota-1)/period + 1; lowest == 0 || count < lowest {
				lowest = count
			}
		}
		if level == "/" {
			return lowest, nil
		}
	}
}
