package diagnosis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// maxPeaks is how many stretches are examined besides each JVM's last, and maxCues how many more for log events.
	maxPeaks, maxCues = 5, 3
	// Of one JVM's episodes of one cause, the highest maxCandidates may be examined, and maxEpisodes are looked for.
	maxCandidates, maxEpisodes = 2, 20
	// minStretch keeps a moment's work from looking like a steady load.
	minStretch index.Millis = 20_000
	// minExcess is by how many threads or cores a stretch must exceed the usual to be a peak, and minExcessShare by
	// what share of that. Less is the noise of a steady load, which the last stretch stands for.
	minExcess, minExcessShare = 0.05, 0.3
	// busyCores is the mean use of CPU from which a JVM is check.Subject.Busy.
	busyCores = 4
	// usualQuantile is low, so that trouble which fills most of a range still stands out from the rest.
	usualQuantile = 0.2
	// maxStartUp is how long after a JVM's start a peak can begin and still be a part of that.
	maxStartUp = time.Minute
	// cpuCause stands for the time on a CPU, beside the causes of waiting.
	cpuCause model.WaitCause = "cpu"
)

// stretch is a subject whose stacks are read.
type stretch struct {
	*check.Subject
	// episode is the time for which the load that peaks in this stretch was high. It is zero for any other stretch.
	episode        index.Range
	beganInStartUp bool
}

// episodeOf returns the stretch's episode for trouble that was seen for a part of it. The load may have had another cause before or after.
func (s stretch) episodeOf(seen index.Range) index.Range {
	own := s.episode
	if seen.Overlap(own) > 0 && seen.From > s.Range.From+minStretch/2 {
		own.From = max(own.From, seen.From)
	}
	if seen.Overlap(own) > 0 && seen.To < s.Range.To-minStretch/2 {
		own.To = min(own.To, seen.To)
	}
	return own
}

// peak is a stretch in which a JVM's threads spent unusually much time in one way.
type peak struct {
	stretch
	score float64
	cause model.WaitCause
	// candidate is false past the highest few of a cause, so that one cause cannot take every stretch.
	candidate bool
}

// chooseStretches returns the times at which to run the checks of rates: each JVM's last minute, and the minutes in which
// CPU time or a cause of waiting stood out most. An incident of five minutes is thus judged by itself, and not as a part of its day.
// It also returns every peak, chosen or not, the highest first.
func chooseStretches(ctx context.Context, jvms []*examined) (chosen []stretch, peaks []peak, err error) {
	var cues []stretch
	for _, jvm := range jvms {
		cores, _ := threadsIn(jvm.spent, cpuCause)
		jvm.Busy = cores >= busyCores
		if jvm.IsReadWhole() {
			continue
		}
		rested := firstRest(jvm)
		for cause, grid := range gridsOf(jvm.spent) {
			peaks = append(peaks, findPeaks(jvm.Subject, cause, grid, rested)...)
		}
		cued, err := cuedStretches(ctx, jvm.Subject)
		if err != nil {
			return nil, nil, err
		}
		cues = append(cues, cued...)
	}
	slices.SortFunc(peaks, func(a, b peak) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.Range.From, a.Range.From), model.CompareJVMIDs(a.JVM, b.JVM))
	})
	add := func(s stretch, limit int) {
		isTaken := slices.ContainsFunc(chosen, func(other stretch) bool {
			return other.JVM == s.JVM && 2*other.Range.Overlap(s.Range) > s.Range.Length()
		})
		if !isTaken && len(chosen) < limit && s.Length() > 0 {
			chosen = append(chosen, s)
		}
	}
	for _, p := range peaks {
		if len(chosen) == maxPeaks {
			break
		}
		if !p.candidate {
			continue
		}
		s, err := p.narrowed(ctx)
		if err != nil {
			return nil, nil, err
		}
		add(s, maxPeaks)
	}
	for _, s := range cues {
		add(s, maxPeaks+maxCues)
	}
	for _, jvm := range jvms {
		add(stretch{Subject: jvm.End()}, len(chosen)+1)
	}
	return chosen, peaks, nil
}

// narrowed returns the highest part of a busy JVM's peak.
func (p peak) narrowed(ctx context.Context) (stretch, error) {
	if !p.Busy || p.Range.Length() <= p.Stretch() {
		return p.stretch, nil
	}
	spent, err := p.Reader.Spent(ctx, p.Query())
	if err != nil {
		return p.stretch, err
	}
	l, width := load{Grid: gridsOf(spent)[p.cause]}, int(p.Stretch()/spent.CPU.Step)
	if len(l.Cells) < width {
		return p.stretch, nil
	}
	first, _ := l.highest(width)
	part := p.stretch
	part.Subject = p.During(l.span(first, first+width).Within(p.Range))
	part.Began = p.Began
	return part, nil
}

func gridsOf(spent query.Spent) map[model.WaitCause]index.Grid {
	grids := map[model.WaitCause]index.Grid{cpuCause: spent.CPU.Grid}
	for cause, grid := range spent.Causes {
		grids[cause] = grid
	}
	return grids
}

// cuedStretches returns one around each moment that some check asks for.
func cuedStretches(ctx context.Context, s *check.Subject) (cued []stretch, err error) {
	for _, c := range Checks {
		moment, err := cueOf(ctx, c, s)
		if err != nil {
			return nil, err
		}
		if from := moment - minStretch; moment != 0 {
			cued = append(cued, stretch{Subject: s.During(index.Range{From: from, To: from + s.Stretch()}.Within(s.Life()))})
		}
	}
	return cued, nil
}

// cueOf returns a check's worst moment, or that of the last record of its cue, or else 0.
func cueOf(ctx context.Context, c check.Check, s *check.Subject) (index.Millis, error) {
	if c.Worst != nil {
		return c.Worst(ctx, s)
	}
	logs, _, err := s.Logs(ctx, c.Cue)
	if len(logs) == 0 {
		return 0, err
	}
	return index.At(logs[len(logs)-1].Time), err
}

// load is the mean number of threads in each cell of a grid, or 0 where that was not observed.
type load struct {
	index.Grid
	usual float64
}

func newLoad(grid index.Grid, observed index.Ranges) load {
	l := load{Grid: index.Grid{Start: grid.Start, Step: grid.Step, Cells: make([]float64, len(grid.Cells))}}
	var known []float64
	for i, amount := range grid.Cells {
		// A cell that was observed only in part counts by its whole length, or its few samples would make a peak.
		l.Cells[i] = amount / float64(check.Duration(grid.Step))
		if 2*observed.Overlap(l.span(i, i+1)) > grid.Step {
			known = append(known, l.Cells[i])
		}
	}
	slices.Sort(known)
	if len(known) > 0 {
		l.usual = known[int(usualQuantile*float64(len(known)))]
	}
	return l
}

func (l load) span(from, to int) index.Range {
	return index.Range{From: l.Start + index.Millis(from)*l.Step, To: l.Start + index.Millis(to)*l.Step}
}

// highest returns the first of the adjacent cells with the highest mean, and that mean.
func (l load) highest(width int) (first int, mean float64) {
	sum := 0.0
	for i, threads := range l.Cells {
		sum += threads
		if i >= width {
			sum -= l.Cells[i-width]
		}
		if sum/float64(width) > mean {
			first, mean = max(i+1-width, 0), sum/float64(width)
		}
	}
	return first, mean
}

// usualMean is like usual, but of the means of so many adjacent cells, which vary less than single ones.
func (l load) usualMean(width int) float64 {
	var means []float64
	for cells := range slices.Chunk(l.Cells, width) {
		means = append(means, meanOf(cells))
	}
	slices.Sort(means)
	return means[int(usualQuantile*float64(len(means)))]
}

func meanOf(cells []float64) float64 {
	sum := 0.0
	for _, threads := range cells {
		sum += threads
	}
	return sum / float64(len(cells))
}

// around returns the cells in and next to some others that exceed a height, across dips that are shorter than minStretch.
func (l load) around(from, to int, height float64) (first, end int) {
	for l.Cells[from] < height && from < to-1 {
		from++
	}
	first, end = from, from+1
	dip := int(minStretch / l.Step)
	for i := first - 1; i >= 0 && first-i <= dip+1; i-- {
		if l.Cells[i] >= height {
			first = i
		}
	}
	for i := end; i < len(l.Cells) && (i < to || i-end <= dip); i++ {
		if l.Cells[i] >= height {
			end = i + 1
		}
	}
	return first, end
}

// firstRest returns the middle of the first minStretch in which a new JVM was seen to rest, or else its end. It does not rest while
// it waits for a CPU, a peer or a file.
func firstRest(jvm *examined) index.Millis {
	const restingThreads = 0.1
	observed, latest := jvm.spent.CPU.Observed, index.At(jvm.Resource.StartTime.Add(maxStartUp))
	l := newLoad(jvm.spent.CPU.Grid, observed)
	for _, cause := range []model.WaitCause{model.CauseRunQueue, model.CauseThrottled, model.CauseSocket, model.CauseFile} {
		for i, threads := range newLoad(jvm.spent.Causes[cause], observed).Cells {
			l.Cells[i] += threads
		}
	}
	// A mean, since one sample can fill a short cell.
	width := int((minStretch + l.Step - 1) / l.Step)
	for first := 0; first+width <= len(l.Cells) && l.span(first, first).From < latest; first++ {
		rest := l.span(first, first+width)
		if meanOf(l.Cells[first:first+width]) < restingThreads && observed.Overlap(rest) == rest.Length() {
			return rest.From + minStretch/2
		}
	}
	return jvm.Life().To
}

// findPeaks returns the highest stretches of the highest episodes of one cause. rested is the JVM's firstRest.
func findPeaks(s *check.Subject, cause model.WaitCause, grid index.Grid, rested index.Millis) (peaks []peak) {
	l, width := newLoad(grid, s.Observed), int(max(check.Stretch/grid.Step, 1))
	noise := (1 + minExcessShare) * l.usualMean(width)
	for rank := range maxEpisodes {
		from, mean := l.highest(width)
		excess := mean - l.usual
		if excess < minExcess || mean < noise {
			break
		}
		to := min(from+width, len(l.Cells))
		first, end := l.around(from, to, l.usual+excess/2)
		episode, within := l.span(first, end).Within(s.Life()), l.span(max(from, first), min(to, end))
		within.To = within.From + min(max(within.Length(), minStretch), check.MaxStretch)
		beganInStartUp := episode.From < index.At(s.Resource.StartTime.Add(maxStartUp)) && within.From < rested
		p := peak{
			stretch: stretch{s.During(within.Within(s.Life())), episode, beganInStartUp},
			score:   urgency(cause) * excess * excess / (l.usual + excess), cause: cause, candidate: rank < maxCandidates,
		}
		p.Began = episode.From
		// A JVM is busy when it starts, and that must not push real trouble aside.
		if beganInStartUp {
			p.score /= 10
		}
		peaks = append(peaks, p)
		clear(l.Cells[first:end])
	}
	return peaks
}

// urgency weighs a cause's peaks against those of others. Hundreds of threads may wait for peers in a service that is well,
// but one that waits for a GC is a sign.
func urgency(cause model.WaitCause) float64 {
	switch cause {
	case model.CausePause, model.CauseAllocationStall, model.CauseStopped, model.CauseThrottled:
		return 10
	case model.CauseLock, model.CauseRunQueue, cpuCause:
		return 3
	case model.CauseSleep, model.CauseOther:
		return 0.3
	default:
		return 1
	}
}
