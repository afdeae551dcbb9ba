package model

import "time"

// Reading is a JVM's metrics at one time, under the names that the receiver gives them. The store keeps metrics in this form.
type Reading struct {
	Time   time.Time
	Points []Point
}

// Point is the value of one series.
type Point struct {
	Name       string
	Attributes []Attribute
	Value      float64
	// Counter means that the value has only risen, from 0 at Since. Any other point is a gauge.
	Counter bool
	Since   time.Time
}
