package tracer

import (
	"slices"
	"strings"
)

// A goal is something to find from an object, such as the ids of a span.
type goal struct{ name string }

// A row says how to reach a goal from an object of exactly one class. A goal's rows for anyClass serve every other
// object, and are tried in order.
type row struct {
	goal  *goal
	class string
	path  path
}

const anyClass = ""

func from(class string, g *goal, paths ...path) row { return row{g, class, then(paths...)} }

// maxCopies is how many copies of a class with a static field are followed. Each application in a server may have one.
const maxCopies = 4

// compiler makes the program for the classes that a Search has found.
type compiler struct {
	// classes has the copies of each class, newest first.
	classes map[string][]*found
	goals   map[*goal]code
}

// copies returns the copies of a class that a row of the class own may meet.
func (c *compiler) copies(class string, own *found) []*found {
	copies := slices.DeleteFunc(slices.Clone(c.classes[class]), func(f *found) bool {
		return own != nil && strings.HasPrefix(class, standardPackages) && f.isShaded() != own.isShaded()
	})
	return copies[:min(len(copies), maxCopies)]
}

// reaches compiles a goal, and reports whether it is worth a call. One whose rows are all for certain classes always is,
// since it reports the class that it does not know.
func (c *compiler) reaches(g *goal) bool {
	if body, begun := c.goals[g]; begun {
		return body != nil
	}
	c.goals[g] = code{}
	var tests code
	var bodies, general []code
	for _, r := range rows {
		if r.goal != g {
			continue
		}
		if r.class == anyClass {
			general = append(general, r.path.compile(c, nil))
		}
		for _, own := range c.classes[r.class] {
			if body := join(r.path.compile(c, own), op(Return)); body != nil {
				tests, bodies = append(tests, opWith(IfEqual, int64(own.klass))...), append(bodies, body)
			}
		}
	}
	otherwise := op(Unknown)
	if len(general) > 0 {
		otherwise = join(firstOf(general...), op(Return))
	}
	c.goals[g] = dispatch(tests, bodies, otherwise)
	return c.goals[g] != nil
}

// dispatch makes each test of the object's class jump to its body.
func dispatch(tests code, bodies []code, otherwise code) code {
	if len(tests) == 0 && (otherwise == nil || otherwise[0].Op != Unknown) {
		return otherwise
	}
	if otherwise == nil {
		otherwise = op(Fail)
	}
	all := join(op(Class), tests, otherwise)
	for i, body := range bodies {
		all[1+i].Next = len(all) - (1 + i)
		all = append(all, body...)
	}
	return all
}

// link puts each goal that is called after the main code, and makes the jumps absolute.
func (c *compiler) link(main code) (steps []Step) {
	all, starts := main, map[*goal]int{}
	for i := 0; i < len(all); i++ {
		step, called := all[i].Step, all[i].goal
		step.Next += i
		if called != nil {
			if starts[called] == 0 {
				starts[called], all = len(all), append(all, c.goals[called]...)
			}
			step.Next = starts[called]
		}
		steps = append(steps, step)
	}
	return steps
}

// compile returns nil if the JVM has nothing that is wanted.
func compile(classes map[string][]*found, wanted Wanted) *Layout {
	c := &compiler{classes, map[*goal]code{}}
	var layout Layout
	var main []path
	if wanted.Spans && c.reaches(currentSpan) {
		main = append(main, maybe(to(currentSpan), fixed(op(Found))))
		for _, t := range tracers {
			if slices.ContainsFunc(t.rows, func(r row) bool { return r.goal == currentSpan && r.path.compile(c, nil) != nil }) {
				layout.Tracers = append(layout.Tracers, t.name)
			}
		}
	}
	if wanted.Endpoints && c.reaches(currentEndpoint) {
		main = append(main, fixed(op(Naming)), to(currentEndpoint))
	}
	if len(main) == 0 {
		return nil
	}
	layout.Steps = c.link(then(append(main, nothing)...).compile(c, nil))
	return &layout
}
