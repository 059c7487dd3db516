// Package version names the release that this program was built from.
package version

// Number is the release, in semantic versioning. The Makefile reads it from here.
const Number = "0.1.0"
