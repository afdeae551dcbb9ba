// Package latency is a histogram of the durations of requests.
package latency

import (
	"maps"
	"math"
	"slices"
	"time"
)

// bucketsPerDoubling makes a quantile right to within 4.5%.
const bucketsPerDoubling = 8

// Histogram counts requests by their duration. Its zero value is empty.
type Histogram struct {
	// Sum is in nanoseconds.
	Sum float64       `json:"sum"`
	Max time.Duration `json:"max"`
	// Buckets counts, under n, the requests that took about 2^(n/8) nanoseconds.
	Buckets map[int16]float64 `json:"buckets"`
}

// Note adds a number of requests of one duration.
func (l *Histogram) Note(length time.Duration, requests float64) {
	l.Sum, l.Max = l.Sum+requests*float64(length), max(l.Max, length)
	l.count(int16(math.Round(bucketsPerDoubling*math.Log2(float64(max(length, 1))))), requests)
}

// Add adds a share of another histogram.
func (l *Histogram) Add(other Histogram, share float64) {
	l.Sum, l.Max = l.Sum+share*other.Sum, max(l.Max, other.Max)
	for bucket, requests := range other.Buckets {
		l.count(bucket, share*requests)
	}
}

func (l *Histogram) count(bucket int16, requests float64) {
	if l.Buckets == nil {
		l.Buckets = map[int16]float64{}
	}
	l.Buckets[bucket] += requests
}

// Quantile returns the duration that a share of the requests, from 0 to 1, did not exceed.
func (l *Histogram) Quantile(share float64) time.Duration {
	rank := 0.0
	for _, requests := range l.Buckets {
		rank += share * requests
	}
	for _, bucket := range slices.Sorted(maps.Keys(l.Buckets)) {
		rank -= l.Buckets[bucket]
		if rank <= 0 {
			return time.Duration(min(math.Exp2(float64(bucket)/bucketsPerDoubling), float64(l.Max)))
		}
	}
	return l.Max
}
