// Package lifecycle tests billet's promise that any step may be the last.
//
// A scenario creates, edits and destroys random resources of one kind, through the real engine and
// clients, on the sandbox's stand-ins and a fake clock. Each command may meet a fault or two rivals.
// Once an apply has succeeded there must be exactly one of everything, no call made twice that must not
// be, an empty plan, untouched neighbours and no secret in any output; after a destroy, nothing left.
//
// A scenario follows from its number, apart from the order in which goroutines run. To run more, or one again:
//
//	go test ./internal/lifecycle -run TestScenarios -scenarios 10000
//	go test ./internal/lifecycle -run TestScenarios -first 1234 -scenarios 1 -v
package lifecycle
