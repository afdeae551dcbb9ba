package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// caller is the user who ran sudo. A nil caller means the user that this process runs as.
type caller struct {
	credential  syscall.Credential
	environment []string
	home        string
}

func sudoCaller() (*caller, error) {
	uidText := os.Getenv("SUDO_UID")
	if uidText == "" || os.Getuid() != 0 {
		return nil, nil
	}
	uid, uidErr := strconv.ParseUint(uidText, 10, 32)
	gid, gidErr := strconv.ParseUint(os.Getenv("SUDO_GID"), 10, 32)
	if err := cmp.Or(uidErr, gidErr); err != nil {
		return nil, fmt.Errorf("SUDO_UID and SUDO_GID must both be numbers, or unset: %w", err)
	}
	name := os.Getenv("SUDO_USER")
	c := &caller{credential: syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, environment: []string{"USER=" + name, "LOGNAME=" + name}}
	c.home = os.Getenv("SUDO_HOME")
	// A user who is not in /etc/passwd keeps the primary group alone.
	if account, err := user.LookupId(uidText); err == nil {
		c.home = account.HomeDir
		groups, _ := account.GroupIds()
		for _, group := range groups {
			if id, err := strconv.ParseUint(group, 10, 32); err == nil {
				c.credential.Groups = append(c.credential.Groups, uint32(id))
			}
		}
	}
	c.environment = append(c.environment, "HOME="+cmp.Or(c.home, "/"))
	return c, nil
}

// homeFolder is what ~ means to the caller. sudo has set $HOME to root's.
func (c *caller) homeFolder() (string, error) {
	switch {
	case c == nil:
		return os.UserHomeDir()
	case c.home == "":
		return "", errors.New("the user who called sudo has none")
	}
	return c.home, nil
}

// onFiles runs work with the caller's rights to files, so that what it creates is the caller's.
func (c *caller) onFiles(work func() error) error {
	if c == nil {
		return work()
	}
	groups := make([]int, len(c.credential.Groups))
	for i, group := range c.credential.Groups {
		groups[i] = int(group)
	}
	result := make(chan error)
	go func() {
		// These calls change one thread, which is never unlocked and so runs nothing else.
		runtime.LockOSThread()
		err := errors.Join(unix.Setgroups(groups), unix.Setfsgid(int(c.credential.Gid)), unix.Setfsuid(int(c.credential.Uid)))
		if err == nil {
			err = work()
		}
		result <- err
	}()
	return <-result
}
