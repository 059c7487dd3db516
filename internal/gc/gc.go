// Package gc spares short runs a garbage collection, which is a fifth of their time. The tables
// that the AWS SDK builds before main would fill the default first heap.
package gc

// Percent is the GOGC that the program runs with.
const Percent = 200
