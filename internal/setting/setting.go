// Package setting reads durations, sizes and paths as people write them in configs, flags and links.
package setting

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	daysOrWeeks = regexp.MustCompile(`[\d.]+[dw]`)
	hoursIn     = map[byte]float64{'d': 24, 'w': 7 * 24}
)

// Duration is time.ParseDuration with two more units: d is 24 hours, and w is 7d.
func Duration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(daysOrWeeks.ReplaceAllStringFunc(text, func(term string) string {
		unit := len(term) - 1
		count, err := strconv.ParseFloat(term[:unit], 64)
		if err != nil {
			return term
		}
		return strconv.FormatFloat(count*hoursIn[term[unit]], 'f', -1, 64) + "h"
	}))
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a duration: write a number and one of ms, s, m, h, d and w, such as 90s or 7d", text)
	}
	return duration, nil
}

// Path replaces a leading ~ or $HOME, which a shell leaves alone in a file and after --flag=.
// home is called only for such a path.
func Path(path string, home func() (string, error)) (string, error) {
	first, rest, _ := strings.Cut(filepath.ToSlash(path), "/")
	if len(first) > 1 && first[0] == '~' {
		return "", fmt.Errorf("%q starts at another user's home: write the whole path, or ./%s for a folder of that name", path, first)
	}
	if first != "~" && first != "$HOME" {
		return path, nil
	}
	folder, err := home()
	if err != nil {
		return "", fmt.Errorf("%q needs a home folder, but %w: write the whole path", path, err)
	}
	return filepath.Join(folder, rest), nil
}
