// Bench measures Siftbus against its peers on this machine:
//
//	go -C bench run . NAME... [--json]
//
// A benchmark prepares two trials, ours and the peer's, which compare.go runs in turn. Each trial
// checks everything that it delivers or matches against an answer worked out beforehand.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
)

const (
	eventRate    = "events/s"
	microseconds = "us" // the only unit in which less is better
)

// A trial does the work once, and returns its figure.
type trial func() float64

type benchmark struct {
	name        string
	prepare     func(*lab) (ours, peer trial)
	unit        string
	floor, goal float64 // ratios; 0 if there is none
	against     string
}

var benchmarks = []benchmark{
	{"relay", relay, eventRate, 1.2, 2, "NATS, no filter"},
	{"relay-tls", relayTLS, eventRate, 0, 0, "NATS with TLS, no filter"},
	{"subjects", subjects, eventRate, 1, 2, "NATS, a subject per city"},
	{"select", selectRanges, eventRate, 25, 60, "NATS, filtering in the clients with gjson"},
	{"fanout", fanout, eventRate, 1.2, 2, "NATS"},
	{"overlay", overlay, eventRate, 1, 2, "a NATS cluster of three, a subject per half"},
	{"latency", latency, microseconds, 0.7, 1, "NATS"},
	{"crowd", crowd, eventRate, 0.2, 0.6, "NATS as in relay"},
	{"equality", equality, eventRate, 3, 8, "Quamina 2.0.1"},
	{"boxes", boxes, eventRate, 0.25, 0.5, "Quamina 2.0.1 with 1,000 filters as in equality"},
	{"wide", wide, eventRate, 25, 50, "a plain early-exit scan"},
	{"churn", churn, eventRate, 0.6, 0.85, "ours with no churn"},
	{"replay", replay, eventRate, 3, 6, "franz-go with encoding/json and expr"},
	{"durable", durable, microseconds, 0.6, 0.9, "franz-go from producer to consumer, no linger"},
	{"http", overHTTP, eventRate, 0.2, 0.8, "NATS as in relay"},
	{"cli", cli, eventRate, 10, 25, "jq"},
}

type options struct {
	json, quick bool
	rounds      int
	profiles    string
	chart       string
	siftbus     string
	kafka       string
}

func main() {
	var o options
	pflag.BoolVar(&o.json, "json", false, "print a line of JSON for each benchmark")
	pflag.BoolVar(&o.quick, "quick", false, "one round at a twentieth of the size: shows that it works, and no more")
	pflag.IntVar(&o.rounds, "rounds", 5, "how many times each side runs, after once to warm up")
	pflag.StringVar(&o.profiles, "profile", "", "afterwards run ours again, and save CPU profiles of it in this `FOLDER`")
	pflag.StringVar(&o.chart, "chart", "", "also draw the rates beside those of NATS, as SVG in this `FILE`")
	pflag.StringVar(&o.siftbus, "siftbus", "", "use this `BINARY`, and don't build one from the checkout")
	pflag.StringVar(&o.kafka, "kafka", "", "use the Kafka at `ADDR,...`, and don't start one")
	pflag.Usage = usage
	pflag.Parse()
	chosen := choose(pflag.Args())
	if len(chosen) == 0 || o.rounds < 1 {
		usage()
		os.Exit(2)
	}
	if o.quick {
		o.rounds = 1
	}
	if !runAll(chosen, o) {
		os.Exit(1)
	}
}

func runAll(chosen []benchmark, o options) (passed bool) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	passed = true
	var results []result
	for _, b := range chosen {
		r, err := compare(ctx, b, o)
		switch {
		case err != nil:
			fmt.Fprintf(os.Stderr, "%s failed: %v\n", b.name, err)
			passed = false
		case o.json:
			passed = json.NewEncoder(os.Stdout).Encode(r) == nil && passed
		default:
			fmt.Print(r)
		}
		if ctx.Err() != nil {
			return false
		}
		results = append(results, r)
	}
	if passed && o.chart != "" {
		if err := writeChart(o.chart, results); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return false
		}
	}
	return passed
}

// choose returns nothing if a name is unknown.
func choose(names []string) (chosen []benchmark) {
	for _, name := range names {
		i := slices.IndexFunc(benchmarks, func(b benchmark) bool { return b.name == name })
		switch {
		case name == "all":
			chosen = append(chosen, benchmarks...)
		case i >= 0:
			chosen = append(chosen, benchmarks[i])
		default:
			fmt.Fprintf(os.Stderr, "there is no benchmark %q\n", name)
			return nil
		}
	}
	return chosen
}

func usage() {
	fmt.Fprintf(os.Stderr, "usage: go -C bench run . all|NAME... [FLAGS]\n\n")
	for _, b := range benchmarks {
		fmt.Fprintf(os.Stderr, "  %-10s against %s\n", b.name, b.against)
	}
	fmt.Fprintf(os.Stderr, "\n%s", pflag.CommandLine.FlagUsages())
}
