package store

import (
	"cmp"
	"errors"
	"io/fs"
)

// Damage describes the damaged files that had to be left out.
type Damage struct {
	Files  int    `json:"files"`
	Reason string `json:"reason"`
}

// Note counts a file that could not be read. It ignores nil.
func (d *Damage) Note(err error) {
	// Retention may delete a file at any time.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.Files, d.Reason = d.Files+1, cmp.Or(d.Reason, err.Error())
	}
}
