// Package viewer drives the viewer's page in Chromium, on data from real JVMs.
package viewer
