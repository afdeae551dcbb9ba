// Package endpoints tests the costs of endpoints on a Spring Boot service, under the config that is shipped.
package endpoints
