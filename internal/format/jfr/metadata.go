package jfr

import (
	"strconv"
	"time"
)

// element is a node of the tree that describes the types to a reader.
type element struct {
	name       string
	attributes [][2]string
	children   []element
}

func (e *element) set(name, value string) {
	e.attributes = append(e.attributes, [2]string{name, value})
}

func (id typeID) String() string { return strconv.Itoa(int(id)) }

func (d definition) element(id typeID) element {
	class := element{name: "class", children: annotationElements(d.annotations)}
	class.set("id", id.String())
	class.set("name", d.name)
	if d.super != "" {
		class.set("superType", d.super)
	}
	if d.simple {
		class.set("simpleType", "true")
	}
	for _, f := range d.fields {
		class.children = append(class.children, f.element())
	}
	return class
}

func (f field) element() element {
	e := element{name: "field", children: annotationElements(f.annotations)}
	e.set("name", f.name)
	e.set("class", f.of.String())
	if f.pooled {
		e.set("constantPool", "true")
	}
	if f.array {
		e.set("dimension", "1")
	}
	return e
}

func annotationElements(annotations []annotation) (elements []element) {
	for _, a := range annotations {
		e := element{name: "annotation"}
		e.set("class", a.of.String())
		for i, value := range a.values {
			name := "value"
			if definitions[a.of].fields[0].array {
				name += "-" + strconv.Itoa(i)
			}
			e.set(name, value)
		}
		elements = append(elements, e)
	}
	return elements
}

// stringTable numbers the strings of the tree.
type stringTable struct {
	indexes map[string]int
	texts   encoded
}

func (s *stringTable) index(text string) int {
	index, ok := s.indexes[text]
	if !ok {
		index = len(s.indexes)
		s.indexes[text], s.texts = index, s.texts.text(text)
	}
	return index
}

func (e encoded) element(node element, table *stringTable) encoded {
	e = e.int(table.index(node.name)).int(len(node.attributes))
	for _, attribute := range node.attributes {
		e = e.int(table.index(attribute[0])).int(table.index(attribute[1]))
	}
	e = e.int(len(node.children))
	for _, child := range node.children {
		e = e.element(child, table)
	}
	return e
}

// metadata is the record that describes the types, and the time zone in which readers print times.
func (e encoded) metadata(at time.Time) encoded {
	types := element{name: "metadata"}
	for id := booleanType; id < typeCount; id++ {
		types.children = append(types.children, definitions[id].element(id))
	}
	_, zoneSeconds := at.Zone()
	region := element{name: "region"}
	region.set("locale", "en_US")
	region.set("gmtOffset", strconv.Itoa(zoneSeconds*1000))

	const version = 1
	table := stringTable{indexes: map[string]int{}}
	tree := encoded{}.element(element{name: "root", children: []element{types, region}}, &table)
	fields := encoded{}.time(at).duration(0).long(version).int(len(table.indexes))
	return e.record(metadataRecord, append(append(fields, table.texts...), tree...))
}
