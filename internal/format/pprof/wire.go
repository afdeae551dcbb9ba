package pprof

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

var (
	errCutShort = errors.New("a field is cut short")
	errWireType = errors.New("a field is of the wrong type")
)

// message reads the fields of a protobuf message. It is several times as fast as package protowire, since most numbers in
// a profile take one or two bytes. After a fault it yields zeros, and no more fields.
type message struct {
	data []byte
	at   int
	// fault gets the first one, of this message or of any other in the same file.
	fault *error

	// These are of the current field. The content of one with a length is data[start:at].
	field    int64
	wireType protowire.Type
	value    int64
	start    int
}

func (m *message) fail(err error) {
	if *m.fault == nil {
		*m.fault = err
	}
	m.at, m.start = len(m.data), len(m.data)
}

func (m *message) more() bool { return m.at < len(m.data) }

func (m *message) varint() int64 {
	const maxShift = 63
	var value int64
	for at, shift := m.at, 0; at < len(m.data) && shift <= maxShift; at, shift = at+1, shift+7 {
		b := m.data[at]
		value |= int64(b&0x7f) << (shift & maxShift)
		if b < 0x80 {
			m.at = at + 1
			return value
		}
	}
	m.fail(errCutShort)
	return 0
}

// next goes to the next field, and reports whether there is one.
func (m *message) next() bool {
	if !m.more() || *m.fault != nil {
		return false
	}
	tag := int64(m.data[m.at])
	if tag < 0x80 {
		m.at++
	} else {
		tag = m.varint()
	}
	m.field, m.wireType = tag>>3, protowire.Type(tag&7)
	switch m.wireType {
	case protowire.VarintType:
		m.value = m.varint()
	case protowire.BytesType:
		m.skip(m.varint())
	case protowire.Fixed32Type:
		m.skip(4)
	case protowire.Fixed64Type:
		m.skip(8)
	default:
		m.fail(errWireType)
	}
	return *m.fault == nil
}

func (m *message) skip(length int64) {
	if length < 0 || length > int64(len(m.data)-m.at) {
		m.fail(errCutShort)
		return
	}
	m.start, m.at = m.at, m.at+int(length)
}

// number returns the current field's value.
func (m *message) number() int64 {
	if m.wireType != protowire.VarintType {
		m.fail(errWireType)
		return 0
	}
	return m.value
}

// bytes returns the current field's content.
func (m *message) bytes() []byte {
	if m.wireType != protowire.BytesType {
		m.fail(errWireType)
	}
	return m.data[m.start:m.at]
}

// inner returns the current field's content as a message.
func (m *message) inner() message { return message{data: m.bytes(), fault: m.fault} }

// appendNumbers appends the values of the current field, which may be packed.
func (m *message) appendNumbers(to []int64) []int64 {
	if m.wireType != protowire.BytesType {
		return append(to, m.number())
	}
	packed := m.inner()
	for data, at := packed.data, 0; at < len(data); {
		switch first := int64(data[at]); {
		case first < 0x80:
			to, at = append(to, first), at+1
		case at+1 < len(data) && data[at+1] < 0x80:
			to, at = append(to, first&0x7f|int64(data[at+1])<<7), at+2
		default:
			packed.at = at
			to = append(to, packed.varint())
			at = packed.at
		}
	}
	return to
}

// numbers reads a message whose fields from 1 on are all single numbers, each into its place in fields.
func (m *message) numbers(fields []int64) {
	for m.next() {
		if m.field >= 1 && m.field < int64(len(fields)) {
			fields[m.field] = m.number()
		}
	}
}
