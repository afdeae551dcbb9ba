// Package handlers guesses a sample's endpoint from its stack, where no tracer named it.
package handlers

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/frames"
)

// MethodPrefix starts the name of an endpoint that is only a guess from the stack, since no tracer gave one.
const MethodPrefix = "[method] "

// serverPackages are those whose frames show that a thread serves a request.
var serverPackages = []string{
	"org.apache.coyote.", "org.apache.catalina.core.StandardWrapperValve.", "org.eclipse.jetty.server.", "io.undertow.server.", "org.glassfish.grizzly.http.",
	"org.glassfish.jersey.server.", "org.jboss.resteasy.", "org.springframework.web.servlet.DispatcherServlet.doDispatch",
	"org.springframework.web.reactive.result.", "reactor.netty.http.server.", "io.vertx.ext.web.impl.", "io.vertx.core.http.impl.Http1xServer",
	"io.grpc.internal.ServerImpl", "io.micronaut.http.server.", "io.ktor.server.routing.", "io.helidon.webserver.", "sun.net.httpserver.",
}

// passingThrough are parts of the names of methods that only pass a request on: filters, proxies and generated classes.
var passingThrough = []string{".doFilter", "Filter.filter", "$$", "$Proxy", "_ClientProxy.", "_Subclass", "$quarkusrestinvoker$", "Grpc$MethodHandlers."}

// Finder finds the first application method under a server's frames, in the samples of one profile.
type Finder struct {
	locations []*profile.Location
	// roles are by their location's place, and nil until a sample has that.
	roles []*frameRole
}

// NewFinder returns the finder for a profile.
func NewFinder(p *pprof.Flat) Finder { return Finder{p.Location, make([]*frameRole, len(p.Location))} }

// frameRole is what a location's methods, from the outermost, say about a request.
type frameRole struct {
	server bool
	// startsThread means that a pool makes a thread here, so the application's method below is its factory.
	startsThread bool
	// first is the first application method, and inServer the first that follows a server's.
	first, inServer string
}

// Endpoint returns the one that a stack suggests, or nothing.
func (f Finder) Endpoint(sample *pprof.FlatSample) string {
	serving := false
	for _, place := range slices.Backward(sample.Stack) {
		if f.roles[place] == nil {
			f.roles[place] = new(roleOf(f.locations[place]))
		}
		role := f.roles[place]
		if serving && role.first != "" {
			return role.first
		}
		if role.inServer != "" {
			return role.inServer
		}
		if role.startsThread {
			return ""
		}
		serving = serving || role.server
	}
	return ""
}

func roleOf(location *profile.Location) (role frameRole) {
	if kind := pprof.KindOf(location); kind == "" || kind == pprof.Stub {
		return role
	}
	for _, line := range slices.Backward(location.Line) {
		name := line.Function.Name
		startsWith := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		switch {
		case strings.HasSuffix(name, ".ThreadPoolExecutor.addWorker"):
			role.startsThread = true
			return role
		case slices.ContainsFunc(serverPackages, startsWith):
			role.server = true
		case startsWith("["), frames.OriginOf(name) != frames.Application:
		case slices.ContainsFunc(passingThrough, func(part string) bool { return strings.Contains(name, part) }):
		default:
			if role.first == "" {
				role.first = MethodPrefix + name
			}
			if role.server && role.inServer == "" {
				role.inServer = MethodPrefix + name
			}
		}
	}
	return role
}
