// Package test checks the product as a whole: its binaries, examples and docs.
package test
