package index

// Coverage says which part of a range was observed. A rate must divide by the length of Observed, never by that of the
// range: what happened in the rest is unknown, not zero.
type Coverage struct {
	// Observed is the time in which at least one of the chosen JVMs was observed.
	Observed Ranges `json:"observed"`
	// Estimated is the part of that whose amounts were scaled up from a probe that was on for only a share of the time.
	Estimated Ranges `json:"estimated"`
}

// Observe adds the part of an observation that lies in a range.
func (c *Coverage) Observe(o Observation, within Range) {
	c.Observed = c.Observed.Add(o.Within(within))
	if o.Estimated {
		c.Estimated = c.Estimated.Add(o.Within(within))
	}
}
