package index

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// unmarshal reads an index's JSON. Nearly all of that is lists of whole numbers, on which encoding/json takes ten times as long
// as it need. So those are taken out before it sees the text, and put into its result.
func unmarshal(text []byte) (Index, error) {
	var x Index
	if rest, lists, ok := takeLists(text); ok && json.Unmarshal(rest, &x) == nil && lists.putInto(&x) {
		return x, nil
	}
	x = Index{}
	err := json.Unmarshal(text, &x)
	return x, err
}

// numberLists are the lists that were taken out of a text, without their brackets.
type numberLists [][]byte

// takeLists replaces each list of numbers by one that has only its index in lists. It reports false for a text in which some
// list might be taken for such a replacement.
func takeLists(text []byte) (rest []byte, lists numberLists, ok bool) {
	quoted := false
	for i := 0; i < len(text); i++ {
		rest = append(rest, text[i])
		switch last := i == len(text)-1; {
		case last:
		case quoted && text[i] == '\\':
			i++
			rest = append(rest, text[i])
		case text[i] == '"':
			quoted = !quoted
		case quoted || text[i] != '[' || text[i+1] == '{' || text[i+1] == '"' || text[i+1] == ']':
		default:
			list, _, closed := bytes.Cut(text[i+1:], []byte("]"))
			if !closed || !isPlain(list) {
				return nil, nil, false
			}
			rest, lists = strconv.AppendInt(rest, int64(len(lists)), 10), append(lists, list)
			i += len(list)
		}
	}
	return rest, lists, true
}

// isPlain reports whether a list is of whole numbers from 0 that an int64 holds, with nothing but commas between them.
func isPlain(list []byte) bool {
	const maxDigits = 18
	digits := 0
	for i, b := range list {
		switch {
		case b >= '0' && b <= '9' && digits < maxDigits && (digits != 1 || list[i-1] != '0'):
			digits++
		case b == ',' && digits > 0:
			digits = 0
		default:
			return false
		}
	}
	return digits > 0
}

// putInto undoes takeLists in its decoded text, and reports whether each list had a place and fits its type. So a new
// field of numbers that is not named here is read slowly, but rightly.
func (lists numberLists) putInto(x *Index) bool {
	t := &x.Ticks
	placed := put(lists, &t.Samples) + put(lists, &t.Offsets) + put(lists, &t.Waits) + put(lists, &t.Causes)
	for i := range x.Series {
		placed += put(lists, &x.Series[i].Cells)
	}
	return placed == len(lists)
}

// put returns 1 if it has put a list in its place, and otherwise 0.
func put[Number int8 | int32 | int64 | Millis | float64](lists numberLists, into *[]Number) int {
	if len(*into) == 0 {
		return 0
	}
	list := lists[int((*into)[0])]
	numbers := make([]Number, 0, bytes.Count(list, []byte(","))+1)
	for at := 0; at < len(list); at++ {
		var value int64
		for ; at < len(list) && list[at] != ','; at++ {
			value = 10*value + int64(list[at]-'0')
		}
		if int64(Number(value)) != value {
			return 0
		}
		numbers = append(numbers, Number(value))
	}
	*into = numbers
	return 1
}
