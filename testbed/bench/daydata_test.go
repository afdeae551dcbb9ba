package bench

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	dayInterval = 10 * time.Second
	dayPeriod   = time.Second / 19
	dayCores    = 8
	dayThreads  = 200
	// A stack has sharedFrames of a server's, and then one of methodsAtDepth methods at each further depth.
	dayDepth, sharedFrames, methodsAtDepth = 100, 50, 100
	// dayWaits is the number of waits in an interval, and dayPlaces that of the stacks in which threads wait or allocate.
	dayWaits, dayPlaces = 1000, 300
)

var (
	dayStart    = time.Date(2026, 1, 31, 3, 0, 4, 0, time.UTC)
	dayTypes    = []model.ProfileType{model.CPU, model.OffCPU, model.Alloc, model.Lock, model.LockOwner}
	dayResource = model.Resource{ServiceName: "shop", PID: 7, InstanceID: "day", HostName: "bench", StartTime: dayStart.Add(-time.Hour)}
	dayCauses   = []model.WaitLabels{
		{Cause: model.CauseSocket, PeerAddress: "192.0.2.1", PeerPort: 5432}, {Cause: model.CauseSocket, PeerAddress: "192.0.2.2", PeerPort: 443},
		{Cause: model.CauseLock}, {Cause: model.CauseWait}, {Cause: model.CauseRunQueue}, {Cause: model.CausePause}, {Cause: model.CauseFile, Folder: "/var/log"},
	}
)

// busyService makes up the profiles that the shipped config stores of a busy server.
type busyService struct {
	random  *rand.Rand
	methods []*model.Location
	places  []model.Stack
	threads []model.Thread
}

func newBusyService() *busyService {
	s := &busyService{random: rand.New(rand.NewPCG(1, 2))}
	for method := range sharedFrames + (dayDepth-sharedFrames)*methodsAtDepth {
		name := fmt.Sprintf("com.example.shop.module%d.Service%d.handle%d", method%37, method/7, method)
		function := &model.Function{Name: name, SystemName: name + "(Ljava/lang/String;)V", File: fmt.Sprintf("Service%d.java", method/7), Java: true}
		s.methods = append(s.methods, &model.Location{Kind: model.C2, Lines: []model.Line{{Function: function, Number: method % 500}}})
	}
	for range dayPlaces {
		s.places = append(s.places, s.newStack())
	}
	for i := range dayThreads {
		s.threads = append(s.threads, model.Thread{ID: model.ThreadID(100 + i), JavaID: int64(30 + i), Name: fmt.Sprint("http-exec-", i)})
	}
	return s
}

// newStack takes a random walk in which each method has a few callees. So hardly two stacks of a day are alike.
func (s *busyService) newStack() model.Stack {
	stack := slices.Clone(model.Stack(s.methods[:dayDepth]))
	for depth, method := sharedFrames, sharedFrames-1; depth < dayDepth; depth++ {
		callee := int(s.random.ExpFloat64() / 1.5)
		method = sharedFrames + (depth-sharedFrames)*methodsAtDepth + (method+callee*callee*depth)%methodsAtDepth
		stack[depth] = s.methods[method]
	}
	slices.Reverse(stack)
	return stack
}

// inRequest returns a sample of any thread, in a request of its own.
func (s *busyService) inRequest(stack model.Stack, value int64) model.Sample {
	sample := model.Sample{
		Stack: stack, Thread: s.threads[s.random.IntN(dayThreads)], Count: 1, Value: value, Endpoint: fmt.Sprint("GET /page", s.random.IntN(20)),
	}
	binary.BigEndian.PutUint64(sample.Link.Trace[8:], s.random.Uint64())
	sample.Link.Span[0] = 1
	return sample
}

func (s *busyService) profiles(start time.Time) []model.Profile {
	samples := map[model.ProfileType][]model.Sample{}
	for tick := range dayCores * int(dayInterval/dayPeriod) {
		sample := s.inRequest(s.newStack(), int64(dayPeriod))
		sample.Times = []time.Time{start.Add(time.Duration(tick/dayCores) * dayPeriod)}
		samples[model.CPU] = append(samples[model.CPU], sample)
	}
	for i := range time.Duration(dayWaits) {
		place, length := s.random.IntN(dayPlaces), 10*time.Millisecond+time.Duration(s.random.ExpFloat64()*50e6)
		sample := s.inRequest(s.places[place], int64(length))
		if dayCauses[place%len(dayCauses)].Cause == model.CauseLock {
			samples[model.Lock], samples[model.LockOwner] = append(samples[model.Lock], sample), append(samples[model.LockOwner], sample)
		}
		sample.Wait, sample.Times = dayCauses[place%len(dayCauses)], []time.Time{start.Add(i * dayInterval / dayWaits)}
		samples[model.OffCPU] = append(samples[model.OffCPU], sample)
	}
	for _, thread := range s.threads {
		idle := model.Sample{Stack: s.methods[:8], Thread: thread, Value: int64(9 * time.Second), Wait: model.WaitLabels{Cause: model.CauseIdle}}
		samples[model.OffCPU] = append(samples[model.OffCPU], idle)
		samples[model.Alloc] = append(samples[model.Alloc], s.inRequest(s.places[s.random.IntN(dayPlaces)], 4<<20))
	}
	var profiles []model.Profile
	for _, profileType := range dayTypes {
		profiles = append(profiles, model.Profile{Type: profileType, Start: start, Duration: dayInterval, Samples: samples[profileType]})
	}
	profiles[0].Period = dayPeriod
	return profiles
}

// writeProfiles writes the profiles of each interval from dayStart on, and rolls them up.
func writeProfiles(b *testing.B, folder string, length time.Duration, profiles func(start time.Time) []model.Profile) *store.Dir {
	dir, err := store.Create(folder)
	require.NoError(b, err)
	for at := dayStart; at.Before(dayStart.Add(length)); at = at.Add(dayInterval) {
		for _, p := range profiles(at) {
			_, err := dir.Write(pprof.FromModel(dayResource, p))
			require.NoError(b, err)
		}
	}
	rollUp(b, dir, length)
	return dir
}

func rollUp(b *testing.B, dir *store.Dir, length time.Duration) {
	require.NoError(b, dir.RollUp(b.Context(), time.Unix(0, 0), dayStart.Add(length), func(time.Duration) {}))
}

func emptyProfiles(start time.Time) (profiles []model.Profile) {
	for _, profileType := range dayTypes {
		profiles = append(profiles, model.Profile{Type: profileType, Start: start, Duration: dayInterval})
	}
	return profiles
}

// storedName splits the name of a profile or a roll-up into its type, its hour, and its place in that hour.
var storedName = regexp.MustCompile(`^(\w+)-(?:\d+-)?(\d{8}T\d\d)(\d{4}\.\d{3}Z(?:-\d+m)?)`)

// byPlace groups the profiles and roll-ups of a folder by all that their names say but the hour.
func byPlace(b *testing.B, folder string) map[string][]string {
	paths := map[string][]string{}
	require.NoError(b, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if parts := storedName.FindStringSubmatch(filepath.Base(path)); parts != nil {
			paths[parts[1]+parts[3]] = append(paths[parts[1]+parts[3]], path)
		}
		return err
	}))
	return paths
}

// writeDayProfiles repeats one busy hour, since rolling up 24 different ones takes most of an hour. A day of empty
// profiles gives the files their names.
func writeDayProfiles(b *testing.B, folder string) {
	hour := b.TempDir()
	writeProfiles(b, hour, time.Hour, newBusyService().profiles)
	dir, originals := writeProfiles(b, folder, 24*time.Hour, emptyProfiles), byPlace(b, hour)
	for place, paths := range byPlace(b, folder) {
		if originals[place] != nil {
			repeat(b, originals[place][0], paths)
			continue
		}
		for _, path := range paths {
			require.NoError(b, os.Remove(path)) // These are the roll-ups of 6 hours.
		}
	}
	rollUp(b, dir, 24*time.Hour)
}

// repeat copies a file of the first hour over those of other hours. Each is two gzip streams: its own index, and the same stacks.
func repeat(b *testing.B, original string, copies []string) {
	content, err := store.File{Path: original}.Content()
	require.NoError(b, err)
	_, _, indexSize := protowire.ConsumeField(content)
	var stacks bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&stacks, gzip.BestSpeed)
	require.NoError(b, err)
	_, err = zipper.Write(content[indexSize:])
	require.NoError(b, errors.Join(err, zipper.Close()))
	for _, path := range copies {
		hour, err := time.Parse("20060102T15", storedName.FindStringSubmatch(filepath.Base(path))[2])
		require.NoError(b, err)
		x, err := index.Read(bytes.NewReader(content))
		require.NoError(b, err)
		var file bytes.Buffer
		zipper.Reset(&file)
		require.NoError(b, errors.Join(later(x, index.At(hour)-index.At(dayStart.Truncate(time.Hour))).Write(zipper), zipper.Close()))
		require.NoError(b, os.WriteFile(path, append(file.Bytes(), stacks.Bytes()...), 0o600))
	}
}

func later(x index.Index, by index.Millis) index.Index {
	x.From, x.To, x.Bursts = x.From+by, x.To+by, nil
	for i := range x.Observed {
		x.Observed[i].From += by
		x.Observed[i].To += by
	}
	for i := range x.Series {
		x.Series[i].Start += by
	}
	return x
}
