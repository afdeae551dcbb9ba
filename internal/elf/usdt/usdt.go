// Package usdt reads the statically defined probes that an ELF file lists in .note.stapsdt.
package usdt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/internal/elf/native"
)

const (
	noteOwner = "stapsdt"
	noteType  = 3
	// addressBytes holds three addresses: the probe's, that of .stapsdt.base, and the semaphore's.
	addressBytes = 24
	maxProbes    = 8192 // libjvm has about 600
)

// Probe is one site of a probe. A name may have several sites, each with arguments of its own.
type Probe struct {
	Provider, Name string
	// Address is the note's claim. Check that a nop is there before attaching.
	Address native.Address
	// Semaphore is the address of the counter that enables the probe, or 0.
	Semaphore native.Address
	Args      []Arg
}

// Probes returns a file's probes in the order of its notes. A file without notes has none.
func Probes(f *native.File) ([]Probe, error) {
	notes, err := f.Notes(".note.stapsdt")
	if err != nil {
		return nil, err
	}
	if len(notes) > maxProbes {
		return nil, fmt.Errorf("the file has %d USDT notes; the limit is %d", len(notes), maxProbes)
	}
	base, _ := f.SectionAddress(".stapsdt.base")
	var probes []Probe
	for i, note := range notes {
		if note.Owner != noteOwner || note.Type != noteType {
			continue
		}
		probe, err := parseProbe(note.Data, base)
		if err != nil {
			return nil, fmt.Errorf("USDT note %d: %w", i, err)
		}
		probes = append(probes, probe)
	}
	return probes, nil
}

// parseProbe takes the address of .stapsdt.base, or 0 if there is no such section.
func parseProbe(data []byte, base native.Address) (Probe, error) {
	texts := strings.SplitN(string(data[min(addressBytes, len(data)):]), "\x00", 4)
	if len(texts) < 4 {
		return Probe{}, errors.New("it is cut short")
	}
	address := func(i int) native.Address { return native.Address(binary.LittleEndian.Uint64(data[8*i:])) }
	// Prelinking moves sections and leaves notes as they were.
	var moved native.Address
	if base != 0 && address(1) != 0 {
		moved = base - address(1)
	}
	probe := Probe{Provider: texts[0], Name: texts[1], Address: address(0) + moved, Args: parseArgs(texts[2])}
	if address(2) != 0 {
		probe.Semaphore = address(2) + moved
	}
	return probe, nil
}
