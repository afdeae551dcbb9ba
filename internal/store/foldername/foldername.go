// Package foldername turns a service's name into that of its folder, and back.
package foldername

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxBytes is where a name is cut. It leaves room for a hash under the smallest common limit, eCryptfs's 143 bytes.
	MaxBytes = 120
	// Unknown is the name of a service that has none.
	Unknown = "unknown_service"
)

// Of makes one harmless path element of any service name, and different ones of different names.
func Of(service string) string {
	if service == "" {
		return Unknown
	}
	var folder strings.Builder
	for i := 0; i < len(service); {
		if folder.Len() >= MaxBytes {
			hash := sha256.Sum256([]byte(service))
			return fmt.Sprintf("%s~%x", folder.String(), hash[:5])
		}
		r, size := utf8.DecodeRuneInString(service[i:])
		if unicode.IsPrint(r) && r != utf8.RuneError && !strings.ContainsRune(`/\%`, r) && (i > 0 || r != '.' && r != '-') {
			folder.WriteRune(r)
		} else {
			for _, b := range []byte(service[i : i+size]) {
				fmt.Fprintf(&folder, "%%%02X", b)
			}
		}
		i += size
	}
	return folder.String()
}

// Service returns the service name that a folder stands for, for display. What could not be
// shown stays escaped.
func Service(folder string) string {
	service, err := url.PathUnescape(folder)
	if err != nil || !IsShown(service) {
		return folder
	}
	return service
}

// joiners are invisible, but are part of emoji and of words in several scripts: the two zero-width joiners, and the tags of flags.
var joiners = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 0x200c, Hi: 0x200d, Stride: 1}}, R32: []unicode.Range32{{Lo: 0xe0020, Hi: 0xe007f, Stride: 1}}}

// IsShown reports whether a name is text without control characters.
func IsShown(name string) bool {
	return utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(joiners, r) })
}
