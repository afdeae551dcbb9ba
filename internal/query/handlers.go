package query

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

// handlers finds the first application method under a server's frames. It remembers the locations of one profile.
type handlers map[*profile.Location]frameRole

// frameRole is what a location's methods, from the outermost, say about a request.
type frameRole struct {
	server bool
	// startsThread means that a pool makes a thread here, so the application's method below is its factory.
	startsThread bool
	// first is the first application method, and inServer the first that follows a server's.
	first, inServer string
}

// of returns the endpoint that a stack suggests, or nothing.
func (h handlers) of(sample *profile.Sample) string {
	serving := false
	for _, location := range slices.Backward(sample.Location) {
		role, known := h[location]
		if !known {
			role = roleOf(location)
			h[location] = role
		}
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
