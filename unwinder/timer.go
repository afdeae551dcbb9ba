package unwinder

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/percpu"
)

// purposeBits is the number of low bits in a perf event's cookie that tell the program what the event is for.
const purposeBits = 2

type cookie int64

func cookieOf(purpose Purpose, highBits int64) cookie { return cookie(highBits | int64(purpose)) }

// Period returns the time between two samples at a frequency, rounded so that its low two bits can hold the timer's
// purpose.
func Period(frequency int) time.Duration { return time.Second / time.Duration(frequency) &^ 3 }

// timers are perf events on the software clock, which needs no hardware counters: one for each CPU and purpose.
type timers struct {
	mu      sync.Mutex
	events  []*percpu.Events
	renewed time.Time
}

func (t *timers) start(program *ebpf.Program, purpose Purpose, frequency int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	events := &percpu.Events{
		Attributes: unix.PerfEventAttr{
			Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK,
			Sample: uint64(Period(frequency)), Bits: unix.PerfBitExcludeIdle,
		},
		Prepare: func(event *percpu.Event) (err error) {
			event.Link, err = runOnEvent(program, event.FD, cookieOf(purpose, int64(Period(frequency))))
			return err
		},
	}
	t.events, t.renewed = append(t.events, events), time.Now()
	if _, err := events.Renew(); err != nil {
		return fmt.Errorf("start the timers: %w", err)
	}
	return nil
}

// runOnEvent attaches the program with the period as its cookie. The period in the program's context will not do, since
// Linux 7.3 multiplies it when a timer fires late.
func runOnEvent(program *ebpf.Program, event int, value cookie) (link.Link, error) {
	attributes := struct {
		program, target, attachType, flags uint32
		cookie                             cookie
	}{program: uint32(program.FD()), target: uint32(event), attachType: uint32(ebpf.AttachPerfEvent), cookie: value}
	return createLink(&attributes)
}

// renew gives timers to the CPUs that have come online. That interrupts every CPU, so it is not done often.
func (t *timers) renew() (err error) {
	const minInterval = 5 * time.Second
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.renewed) < minInterval {
		return nil
	}
	t.renewed = time.Now()
	for _, events := range t.events {
		_, failure := events.Renew()
		err = errors.Join(err, failure)
	}
	return err
}

func (t *timers) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, events := range t.events {
		events.Close()
	}
	t.events = nil
}
