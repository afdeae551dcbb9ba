package setting

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, which may be written with a unit.
type Size int64

// UnmarshalText takes decimal units such as GB, and binary ones such as GiB.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	// The library drops a comma, and 1,5GB would be ten times what was meant.
	if err != nil || bytes > math.MaxInt64 || slices.Contains(text, ',') {
		return fmt.Errorf("%.40q is not a size: write a number and a unit, such as 500MB or 1.5GiB", text)
	}
	*s = Size(bytes)
	return nil
}
