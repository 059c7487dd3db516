//go:build !go1.27

// The function below is not part of Go's API, so only releases that are known to have it build this file.

package gc

import _ "unsafe" // for go:linkname

// Importing runtime/debug would put this package after the SDK in the order of initialization.
//
//go:linkname setGCPercent runtime/debug.setGCPercent
func setGCPercent(percent int32) int32

var _ = setGCPercent(Percent)
