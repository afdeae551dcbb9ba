//go:build !unix

package viewer

import "io/fs"

// isPrivate trusts the folder's access control list, which a file's mode does not show here.
func isPrivate(fs.FileInfo) bool { return true }
