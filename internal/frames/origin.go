// Package frames says what the frames of a stack stand for: whose code they are, which call is to blame for a sample,
// and whose self time it is.
package frames

import (
	"slices"
	"strings"
)

// Origin says whose code a Java method is. The values rise towards the code that a user can change.
type Origin uint8

// The origins.
const (
	JDK Origin = iota + 1
	Library
	Application
)

// JDKPackages are the prefixes of the JDK's methods.
var JDKPackages = []string{"java.", "javax.", "jdk.", "sun.", "com.sun."}

// LibraryPackages are those of common frameworks, drivers and languages.
var LibraryPackages = []string{
	"jakarta.", "kotlin.", "kotlinx.", "scala.", "groovy.", "org.codehaus.groovy.", "clojure.lang.", "akka.", "reactor.",
	"org.apache.", "org.springframework.", "org.eclipse.jetty.", "org.glassfish.", "org.jboss.", "org.wildfly.", "org.xnio.", "org.hibernate.", "org.slf4j.",
	"ch.qos.logback.", "io.netty.", "io.undertow.", "io.vertx.", "io.grpc.", "io.quarkus.", "io.smallrye.", "io.micronaut.", "io.ktor.", "io.helidon.",
	"io.reactivex.", "io.micrometer.", "io.opentelemetry.", "brave.", "datadog.", "com.fasterxml.", "tools.jackson.", "com.google.common.", "com.google.gson.", "com.google.protobuf.", "com.zaxxer.",
	"net.bytebuddy.", "org.objectweb.asm.", "org.postgresql.", "com.mysql.", "org.mariadb.", "oracle.", "com.microsoft.sqlserver.", "com.mongodb.",
	"org.h2.", "org.jooq.", "redis.clients.", "io.lettuce.", "com.mchange.", "io.agroal.", "okhttp3.", "okio.", "feign.", "com.rabbitmq.", "software.amazon.", "com.amazonaws.",
}

// OriginOf guesses a method's origin from its package. The class that the JDK makes for a lambda counts as the JDK's.
func OriginOf(method string) Origin {
	inPackage := func(prefix string) bool { return strings.HasPrefix(method, prefix) }
	switch {
	case slices.ContainsFunc(JDKPackages, inPackage), strings.Contains(method, "$$Lambda"):
		return JDK
	case slices.ContainsFunc(LibraryPackages, inPackage):
		return Library
	default:
		return Application
	}
}
