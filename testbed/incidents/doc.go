// Package incidents causes outages in a Spring Boot service on PostgreSQL, and checks that the shipped config explains them.
package incidents
