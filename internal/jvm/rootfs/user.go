package rootfs

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// account is a user or group id, as our user namespace sees it.
type account uint32

// user holds a process's credentials. Permissions are checked here, since assuming its identity would need CAP_SETUID.
type user struct {
	id     account
	groups []account
	// readsAll is whether a capability lets it read any file.
	readsAll bool
}

var errSetID = errors.New("the JVM runs set-user-id or set-group-id, so its command line is another user's")

func readUser(proc string) (user, error) {
	status, err := readProc(proc + "/status")
	if err != nil {
		return user{}, err
	}
	u, err := parseUser(status)
	if u.readsAll {
		// A capability in another user namespace, which anybody can make, covers only some files.
		theirs, theirErr := os.Readlink(proc + "/ns/user")
		ours, ourErr := os.Readlink("/proc/self/ns/user")
		u.readsAll = theirErr == nil && ourErr == nil && theirs == ours
	}
	return u, err
}

func parseUser(status string) (user, error) {
	var users, groups, extra []account
	lists := map[string]*[]account{"Uid": &users, "Gid": &groups, "Groups": &extra}
	var capabilities uint64
	for line := range strings.Lines(status) {
		key, value, _ := strings.Cut(line, ":")
		if key == "CapEff" {
			capabilities, _ = strconv.ParseUint(strings.TrimSpace(value), 16, 64) // None, then.
		}
		if list := lists[key]; list != nil {
			for field := range strings.FieldsSeq(value) {
				id, err := strconv.ParseUint(field, 10, 32)
				if err != nil {
					return user{}, fmt.Errorf("the process's status: %w", err)
				}
				*list = append(*list, account(id))
			}
		}
	}
	// The real, effective, saved and file system ids.
	if len(slices.Compact(users)) != 1 || len(slices.Compact(groups)) != 1 {
		return user{}, errSetID
	}
	const overrides = 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_DAC_READ_SEARCH
	return user{id: users[0], groups: append(extra, groups[0]), readsAll: capabilities&overrides != 0}, nil
}

// may reports whether the user has the access R_OK or X_OK to a file. In doubt, it says no.
func (u user) may(access uint16, n *node) bool {
	switch {
	case u.readsAll:
		return true
	case account(n.stat.Uid) == u.id:
		return n.stat.Mode>>6&access != 0
	case hasACL(n):
		return false // An ACL can deny what the mode grants to anyone but the owner.
	case slices.Contains(u.groups, account(n.stat.Gid)):
		return n.stat.Mode>>3&access != 0
	}
	return n.stat.Mode&access != 0
}

func hasACL(n *node) bool {
	_, err := unix.Getxattr(n.path(), "system.posix_acl_access", nil)
	return !errors.Is(err, unix.ENODATA) && !errors.Is(err, unix.EOPNOTSUPP)
}
