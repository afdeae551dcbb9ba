package links

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestSamplesOfASpringBootServiceHaveTheirOwnRequestsIDs(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	for agent, virtual := range map[jvmtest.Agent]bool{jvmtest.NewestAgent: true, jvmtest.OldAgent: false} {
		t.Run(string(agent), func(t *testing.T) {
			t.Parallel()
			jvm, url := jvmtest.TracedService(t, jvmtest.Default(t), agent, append(framesAreKnown, fmt.Sprint("-Dspring.threads.virtual.enabled=", virtual))...)
			ctx, stop := context.WithCancel(t.Context())
			var clients sync.WaitGroup
			defer clients.Wait()
			defer stop()
			for range 2 {
				clients.Go(func() {
					for ctx.Err() == nil {
						kind := byte(rand.N(8))
						if _, err := jvmtest.GetInTrace(fmt.Sprint(url, "/kind/", kind), kind); !assert.NoError(t, err) {
							return
						}
					}
				})
			}
			checkSamples(t, jvm)
		})
	}
}
