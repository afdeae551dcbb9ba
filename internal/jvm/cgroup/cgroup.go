// Package cgroup reads the limits that a process's control groups set, in version 1 or 2.
package cgroup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/internal/jvm/rootfs"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	ourMounts     = "/sys/fs/cgroup"
	maxDepth      = 32
	maxValueBytes = 64
	maxStatBytes  = 8 << 10
)

var errHidden = errors.New("the JVM's cgroup is not visible; run the collector in the host's cgroup namespace")

// group is a cgroup in the hierarchy of one controller, which is mounted at top.
type group struct {
	procfs.Cgroup
	files fs.FS
	top   string
}

func (g group) isV1() bool { return g.HierarchyID != 0 }

// query is something to read from one controller's files.
type query[T any] struct {
	controller string
	read       func(group) T
}

// of reads from our own cgroup mounts, and where our cgroup namespace hides the process's group, from the process's.
func (q query[T]) of(proc procfs.Proc) (none T, err error) {
	groups, err := proc.Cgroups()
	if err != nil {
		return none, err
	}
	if value, err := q.inOurMounts(os.DirFS(ourMounts), groups); !errors.Is(err, errHidden) {
		return value, err
	}
	return rootfs.Read(model.PID(proc.PID), func(files *rootfs.FS) (T, error) { return q.inMounts(files, files.Mounts(), groups) })
}

// choose returns the cgroup that has the controller.
func (q query[T]) choose(files fs.FS, groups []procfs.Cgroup) (chosen group, ok bool) {
	i := slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return slices.Contains(g.Controllers, q.controller) })
	if i < 0 {
		i = slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 })
	}
	if i < 0 {
		return chosen, false
	}
	return group{groups[i], files, "."}, true
}

func (q query[T]) inOurMounts(files fs.FS, groups []procfs.Cgroup) (none T, err error) {
	g, ok := q.choose(files, groups)
	if !ok {
		return none, nil
	}
	if g.isV1() {
		g.top = q.controller
	}
	return q.in(g)
}

// inMounts relies on the kernel showing us both a mount's root and a group's path from our own namespace.
func (q query[T]) inMounts(files fs.FS, mounts []rootfs.Mount, groups []procfs.Cgroup) (none T, err error) {
	g, _ := q.choose(files, groups)
	for _, mount := range slices.Backward(mounts) {
		holds := mount.Type == "cgroup2"
		if g.isV1() {
			holds = mount.Type == "cgroup" && slices.Contains(strings.Split(mount.Options, ","), q.controller)
		}
		if below, ok := strings.CutPrefix(g.Path+"/", strings.TrimSuffix(mount.Root, "/")+"/"); holds && ok {
			g.top, g.Path = mount.Point, "/"+below
			return q.in(g)
		}
	}
	return none, errHidden
}

func (q query[T]) in(g group) (none T, err error) {
	if _, err := fs.Stat(g.files, path.Join(g.top, g.Path)); err != nil || slices.Contains(strings.Split(g.Path, "/"), "..") {
		return none, errHidden
	}
	if strings.Count(g.Path, "/") > maxDepth {
		return none, fmt.Errorf("the JVM's cgroup is more than %d deep", maxDepth)
	}
	return q.read(g), nil
}

// lineage yields the group and its ancestors.
func (g group) lineage() iter.Seq[group] {
	return func(yield func(group) bool) {
		for g.Path = path.Join("/", g.Path); yield(g) && g.Path != "/"; {
			g.Path = path.Dir(g.Path)
		}
	}
}

// text returns the beginnings of some of the group's files, joined. A group without the controller has no such files,
// and so no limit.
func (g group) text(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(g.start(name, maxValueBytes))
	}
	return text.String()
}

func (g group) start(name string, bytes int64) string {
	var text strings.Builder
	if file, err := g.files.Open(path.Join(g.top, g.Path, name)); err == nil {
		_, _ = io.CopyN(&text, file, bytes)
		_ = file.Close()
	}
	return text.String()
}
