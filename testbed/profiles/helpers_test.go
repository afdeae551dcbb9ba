package profiles

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// subject is a JVM, and a name that tells it from the others of its test.
type subject struct {
	*jvmtest.JVM
	name string
}

type subjects []subject

// launch starts a program with a small heap, and with Known for it to call.
func launch(t *testing.T, jdk jvmtest.JDK, program jvmtest.Program, flags ...string) subject {
	jvmtest.RequireRoot(t)
	program.Flags = slices.Concat([]string{"-Xms128m", "-Xmx128m"}, program.Flags, flags)
	if program.Main != "Known" {
		program.Classpath = []string{jvmtest.Classes(t, jdk, "Known")}
	}
	return subject{jvmtest.Launch(t, jdk, program), jdk.String() + strings.Join(flags, "")}
}

func onEachJDK(t *testing.T, program jvmtest.Program) (all subjects) {
	for _, jdk := range jvmtest.All(t) {
		all = append(all, launch(t, jdk, program))
	}
	return all
}

func (s subjects) ready() (jvms []*jvmtest.JVM) {
	for _, jvm := range s {
		jvm.Await("ready")
		jvms = append(jvms, jvm.JVM)
	}
	return jvms
}

func (s subjects) send(line string) {
	for _, jvm := range s {
		jvm.Send(line)
	}
}

func (s subjects) await(prefix string) {
	for _, jvm := range s {
		jvm.Await(prefix)
	}
}

func (s subjects) each(t *testing.T, test func(t *testing.T, jvm subject)) {
	for _, jvm := range s {
		t.Run(jvm.name, func(t *testing.T) { test(t, jvm) })
	}
}

// finish takes the last interval, and checks that nothing was lost or refused.
func finish(t *testing.T, recording *record.Recording) {
	recording.Stop()
	for limit, count := range recording.Engine.Stats().Dropped {
		assert.Zero(t, count, "dropped: %s", limit)
	}
	assert.Empty(t, recording.Log.FilterMessage("A profile is not available").All())
}

func profilesOf(recording *record.Recording, jvm subject, profileType model.ProfileType) (profiles []model.Profile) {
	for _, report := range recording.Reports(jvm.PID) {
		for _, profile := range report.Profiles {
			if profile.Type == profileType {
				profiles = append(profiles, profile)
			}
		}
	}
	return profiles
}

func ofClass(samples record.Samples, class string) record.Samples {
	return samples.Where(func(sample model.Sample) bool {
		return sample.Stack[0].Kind == model.Class && record.Names(sample.Stack)[0] == class
	})
}

// near checks that a value is within some percent of the truth.
func near(t *testing.T, truth, value int64, percent float64, what string, samples record.Samples) {
	t.Helper()
	t.Logf("%s: %.1f%% of the truth", what, 100*float64(value)/float64(truth))
	assert.InEpsilon(t, truth, value, percent/100, "%s\n%s", what, samples)
}
