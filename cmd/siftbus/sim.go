package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/sim"
	simreport "github.com/siftbus/siftbus/sim/report"
	"github.com/siftbus/siftbus/sim/topology"
)

func init() { register(simCommand) }

type simulation struct {
	flags *pflag.FlagSet

	topology, sweep       string
	strategies            []string
	subscriptions, events int
	seed                  uint64

	json          bool
	report, chart string
}

func simCommand() *cobra.Command {
	var s simulation
	cmd := &cobra.Command{
		Use:   "sim [SCENARIO]",
		Short: "Compare the routing strategies on a simulated network",
		Long: `Run the broker's own routing on a virtual network, once for each strategy, and say what each
delivers and costs. SCENARIO is a YAML file, such as those in configs/scenarios; without it a
built-in one is used. Flags change either. The same seed gives the same output.

A sweep takes one of: ` + strings.Join(sim.Parameters(), ", ") + ".",
		Example: `  siftbus sim
  siftbus sim --topology ring:12 --strategy flooding,filtering --json
  siftbus sim configs/scenarios/faults.yaml --report faults.html
  siftbus sim --sweep selectivity=0.001,0.01,0.1,1`,
		Args: arguments(1),
		RunE: s.run,
	}
	s.flags = cmd.Flags()
	s.flags.SortFlags = false
	s.flags.StringVar(&s.topology, "topology", "", "the network's `SPEC`: chain:N, ring:N, star:N, tree:N, mesh:N, auto:N or a GraphML file")
	s.flags.StringSliceVar(&s.strategies, "strategy", nil, "compare only these `NAME,...` of "+strings.Join(sim.Default().Strategies, ", "))
	s.flags.IntVar(&s.subscriptions, "subscriptions", 0, "have `N` subscriptions at a time")
	s.flags.IntVar(&s.events, "events", 0, "publish `N` events")
	s.flags.Uint64Var(&s.seed, "seed", 0, "make the random choices from the number `N`")
	s.flags.StringVar(&s.sweep, "sweep", "", "run again for each of `PARAMETER=VALUE,...`")
	s.flags.BoolVar(&s.json, "json", false, "print JSON in place of the table")
	s.flags.StringVar(&s.report, "report", "", "also write a page with charts and the network to `FILE.html`")
	s.flags.StringVar(&s.chart, "chart", "", "also write a chart of the total bytes to `FILE.svg`")
	return cmd
}

func (s *simulation) run(cmd *cobra.Command, args []string) error {
	experiment, err := s.load(strings.Join(args, ""))
	if err != nil {
		return err
	}
	var ran atomic.Int64
	began := time.Now()
	stop := showProgress(func() string {
		return fmt.Sprintf("%d of %d runs done, %v", ran.Load(), experiment.Runs(), time.Since(began).Round(time.Second))
	})
	outcome, err := experiment.Run(cmd.Context(), func() { ran.Add(1) })
	if stop(); err != nil {
		return err
	}
	// The files come first, as a reader that leaves early ends the command.
	saveErr := saveOutcome(s.report, outcome, simreport.HTML)
	if saveErr == nil {
		saveErr = saveOutcome(s.chart, outcome, simreport.Chart)
	}
	if err := s.print(outcome); saveErr == nil {
		return err
	}
	return saveErr
}

// load refuses all that it can before a run that may be long.
func (s *simulation) load(path string) (*sim.Experiment, error) {
	for _, output := range []string{s.report, s.chart} {
		if folder, err := os.Stat(filepath.Dir(output)); output != "" && (err != nil || !folder.IsDir()) {
			return nil, fmt.Errorf("cannot write %s: there is no folder %s", output, filepath.Dir(output))
		}
	}
	var sweep sim.Sweep
	if s.sweep != "" {
		var err error
		if sweep, err = sim.ParseSweep(s.sweep); err != nil {
			return nil, usage(err)
		}
	}
	experiment, err := sim.Load(path, func(scenario *sim.Scenario) {
		setIfGiven(s.flags, "topology", &scenario.Network.Topology, s.topology)
		setIfGiven(s.flags, "strategy", &scenario.Strategies, s.strategies)
		setIfGiven(s.flags, "subscriptions", &scenario.Workload.Subscriptions, &s.subscriptions)
		setIfGiven(s.flags, "events", &scenario.Workload.Events, &s.events)
		setIfGiven(s.flags, "seed", &scenario.Seed, s.seed)
		setIfGiven(s.flags, "sweep", &scenario.Sweep, sweep)
	})
	return experiment, s.blameFlag(err)
}

// blameFlag makes an error that no file's line is to blame for one of usage, and names its flag.
func (s *simulation) blameFlag(err error) error {
	wrong, unlocated := err.(*yamlfile.KeyError) //nolint:errorlint // One that has been wrapped has its line.
	if !unlocated {
		return err
	}
	flag := map[string]string{
		"network.topology": "topology", "strategies": "strategy", "sweep": "sweep",
		"workload.subscriptions": "subscriptions", "workload.events": "events",
	}[wrong.Key]
	switch {
	case flag == "topology" && topology.IsFile(s.topology):
		return wrong.Err
	case flag != "":
		return usagef("--%s: %w", flag, wrong.Err)
	}
	return usage(err)
}

func (s *simulation) print(outcome *sim.Outcome) error {
	if s.json {
		return printJSON(outcome)
	}
	return simreport.Text(os.Stdout, outcome)
}

func saveOutcome(path string, outcome *sim.Outcome, write func(io.Writer, *sim.Outcome) error) error {
	if path == "" {
		return nil
	}
	var text bytes.Buffer
	if err := write(&text, outcome); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}
