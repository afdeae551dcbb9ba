package bounded

import "time"

// Debt is a rate limiter. Each piece of work adds a duration to the debt, and the debt shrinks as time passes. It never
// goes below zero, so idle time allows no later burst.
type Debt struct{ paidUntil time.Time }

// Owed returns how long the debt will take to reach zero.
func (d *Debt) Owed(now time.Time) time.Duration { return max(0, d.paidUntil.Sub(now)) }

// Add charges a duration for work that began now.
func (d *Debt) Add(now time.Time, price time.Duration) { d.paidUntil = now.Add(d.Owed(now) + price) }
