package rootfs

import (
	"strconv"
	"strings"
)

// localTypes are the file systems that the kernel serves by itself. procfs is left out for its links, which lead anywhere.
var localTypes = map[string]bool{
	"bcachefs": true, "btrfs": true, "erofs": true, "ext2": true, "ext3": true, "ext4": true, "f2fs": true, "overlay": true,
	"ramfs": true, "rootfs": true, "squashfs": true, "tmpfs": true, "xfs": true, "zfs": true,
	"sysfs": true, "cgroup": true, "cgroup2": true,
}

type mountID uint64

// Mount is a line of a process's mount table.
type Mount struct {
	id mountID
	// Root is the folder of the file system that appears at Point.
	Root, Point string
	Type        string
	// Options are those of the file system, with commas between them.
	Options string
}

// Mounts returns the process's mounts, in the order in which they were made.
func (f *FS) Mounts() []Mount { return f.mounts }

var unescapeMount = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// readMounts parses a mount table, with a size limit that the procfs package lacks.
func readMounts(proc string) ([]Mount, error) {
	table, err := readProc(proc + "/mountinfo")
	return parseMounts(table), err
}

func parseMounts(table string) (mounts []Mount) {
	for line := range strings.Lines(table) {
		line, whole := strings.CutSuffix(line, "\n")
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Split(before, " "), strings.Split(after, " ")
		id, err := strconv.ParseUint(mount[0], 10, 64)
		if whole && err == nil && len(mount) >= 5 && len(system) >= 3 {
			mounts = append(mounts, Mount{mountID(id), unescapeMount.Replace(mount[3]), unescapeMount.Replace(mount[4]), system[0], system[2]})
		}
	}
	return mounts
}
