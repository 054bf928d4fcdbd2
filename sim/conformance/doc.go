// Package conformance holds the tests that every routing strategy must pass, in the simulator:
// the conformance suite, the costs that have a closed form, and a seeded search for broken promises.
//
// The search takes any number of seeds, or replays one and prints what happened:
//
//	go test ./sim/conformance -run TestFaultSearch -seeds 20000 -timeout 0
//	go test ./sim/conformance -run TestFaultSearch -seed 17 -v
package conformance
