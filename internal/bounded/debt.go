package bounded

import "time"

// Debt bounds a rate: work is bought with time, which the clock pays off. Idle time is not saved up.
type Debt struct{ paidUntil time.Time }

// Owed returns how long it takes from now until all is paid.
func (d *Debt) Owed(now time.Time) time.Duration { return max(0, d.paidUntil.Sub(now)) }

// Add charges the price of work that began now.
func (d *Debt) Add(now time.Time, price time.Duration) { d.paidUntil = now.Add(d.Owed(now) + price) }
