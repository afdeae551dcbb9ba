// Package store keeps pprof files in a directory, as <service>/<type>-<pid>-<UTC time>.<instance>.pb.gz, and beside them the
// roll-ups and the journals of metrics, events and requests.
package store

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/charset"
)

const (
	timeLayout   = "20060102T150405.000Z"
	extension    = ".pb.gz"
	maxTypeBytes = 64
	// suffixLength is that of an instance, and of the random suffix of a name that was taken.
	suffixLength = 8
)

var notWord = regexp.MustCompile(`\W`)

// Name is what a file's name says about its profile.
type Name struct {
	Type model.ProfileType
	model.JVMID
	Start time.Time
}

// ParseName reads a file's base name. It reports false for a name of any other form.
func ParseName(base string) (Name, bool) {
	// A regular expression would take most of the time of listing a day.
	stem, isProfile := strings.CutSuffix(base, extension)
	profileType, rest, _ := strings.Cut(stem, "-")
	pidText, rest, _ := strings.Cut(rest, "-")
	rest, random, hasRandom := strings.Cut(rest, "-")
	if !isProfile || len(rest) < len(timeLayout) || !wordChars.Spells(profileType) || !digitChars.Spells(pidText) {
		return Name{}, false
	}
	stamp, rest := rest[:len(timeLayout)], rest[len(timeLayout):]
	instance, hasInstance := strings.CutPrefix(rest, ".")
	if rest != "" && (!hasInstance || len(instance) != suffixLength || !hexChars.Spells(instance)) ||
		hasRandom && (len(random) != suffixLength || !base32Chars.Spells(random)) {
		return Name{}, false
	}
	pid, pidErr := strconv.ParseInt(pidText, 10, 64)
	start, timeErr := time.Parse(timeLayout, stamp)
	// time.Parse also takes a comma for the point, and a sign after it.
	isPlain := stamp[len("20060102T150405")] == '.' && digitChars.Spells(stamp[len("20060102T150405."):len(stamp)-1])
	name := Name{Type: model.ProfileType(profileType), JVMID: model.JVMID{PID: pid, Instance: instance}, Start: start}
	return name, pidErr == nil && timeErr == nil && isPlain
}

var digitChars, hexChars, base32Chars, wordChars = charset.Of(`\d`), charset.Of(`[0-9a-f]`), charset.Of(`[A-Z2-7]`), charset.Of(`\w`)

func (n Name) stem() string {
	stem := fmt.Sprintf("%.*s-%d-%s", maxTypeBytes, notWord.ReplaceAllString(string(n.Type), "_"), n.PID, n.Start.UTC().Format(timeLayout))
	return strings.TrimSuffix(stem+"."+n.Instance, ".")
}
