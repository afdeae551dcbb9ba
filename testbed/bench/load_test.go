package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const connections = 8

var wrkRate = regexp.MustCompile(`Requests/sec:\s+(\S+)`)

// fullLoad keeps a server as busy as it can be, and returns its requests a second.
func fullLoad(b *testing.B, address string, period time.Duration) float64 {
	output, err := exec.Command("wrk", "-t1", fmt.Sprint("-c", connections), fmt.Sprint("-d", int(period.Seconds())), address).CombinedOutput()
	require.NoError(b, err, "%s", output)
	match := wrkRate.FindStringSubmatch(string(output))
	require.NotNil(b, match, "%s", output)
	perSecond, err := strconv.ParseFloat(match[1], 64)
	require.NoError(b, err)
	return perSecond
}

// steadyLoad asks for an address at a fixed rate until the benchmark ends, and counts the answers.
func steadyLoad(b *testing.B, address string, perSecond float64) *atomic.Int64 {
	parsed, err := url.Parse(address)
	require.NoError(b, err)
	request := fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", parsed.RequestURI(), parsed.Host)
	answers, period := new(atomic.Int64), time.Duration(connections*float64(time.Second)/perSecond)
	var clients sync.WaitGroup
	b.Cleanup(clients.Wait)
	for range connections {
		connection, err := net.Dial("tcp", parsed.Host)
		require.NoError(b, err)
		clients.Go(func() {
			defer connection.Close()
			assert.NoError(b, keepAsking(b.Context(), connection, request, period, answers))
		})
		time.Sleep(period / connections)
	}
	return answers
}

// keepAsking takes far less CPU time than an http.Client, which the server would have to share.
func keepAsking(ctx context.Context, connection net.Conn, request []byte, period time.Duration, answers *atomic.Int64) error {
	reader := bufio.NewReader(connection)
	for next := time.Now(); ctx.Err() == nil; next = next.Add(period) {
		// It catches up after a short delay, such as a pause.
		if time.Since(next) > time.Second/2 {
			next = time.Now()
		}
		time.Sleep(time.Until(next))
		if _, err := connection.Write(request); err != nil {
			return err
		}
		response, err := http.ReadResponse(reader, nil)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %w", response.Status, err)
		}
		_ = response.Body.Close() // It has been read.
		answers.Add(1)
	}
	return nil
}
