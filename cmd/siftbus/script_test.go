package main

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
)

// Without this, the race detector adds a second to every command.
const quickExit = "GORACE=atexit_sleep_ms=0"

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"siftbus": main}) }

// TestScripts runs testdata/script, with these commands beside testscript's own:
//
//	exits STATUS ARG...   run siftbus, which must end with this status
//	overlay               start brokers a and b, at $A and $B, whose events are at most 1 KiB
//	serve FILE            start a broker at $A, on loopback, with the certificates and credentials of a file
//	spawn NAME ARG...     start siftbus, with its output in NAME.out and NAME.err
//	feed NAME TEXT        write a line to its input
//	await FILE PATTERN    wait until a file matches
//	finish NAME STATUS    wait until it ends with this status
//	unescape FILE TEXT    write a file from Go's escapes
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, quickExit)
			env.Values[scriptKey{}] = &script{t: env.T().(testing.TB), env: env.Vars, spawned: map[string]spawned{}}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": do((*script).exits), "overlay": do((*script).overlay), "spawn": do((*script).spawn),
			"feed": do((*script).feed), "await": do((*script).await), "finish": do((*script).finish),
			"unescape": do((*script).unescape), "serve": do((*script).serve),
		},
	})
}

type scriptKey struct{}

type script struct {
	*testscript.TestScript
	t       testing.TB
	env     []string
	spawned map[string]spawned
}

type spawned struct {
	input *os.File
	ended chan error
}

func do(command func(*script, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		s := ts.Value(scriptKey{}).(*script)
		s.TestScript = ts
		command(s, args)
	}
}

func exitStatus(err error) int {
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func (s *script) expectStatus(err error, want string) {
	if strconv.Itoa(exitStatus(err)) != want {
		s.Fatalf("got %v, want the status %s", err, want)
	}
}

func (s *script) exits(args []string) { s.expectStatus(s.Exec("siftbus", args[1:]...), args[0]) }

func (s *script) overlay([]string) {
	overlay := brokertest.New(s.t, func(c *config.Config) { c.Limits.EventSize = 1 << 10 })
	s.Setenv("A", overlay.Start("a").Address())
	s.Setenv("B", overlay.Start("b").Address())
}

func (s *script) serve(args []string) {
	file, err := config.Load(s.MkAbs(args[0]), func(*config.Config) {})
	s.Check(err)
	s.Setenv("A", brokertest.New(s.t).Start("a", func(c *config.Config) { c.Security = file.Security }).Address())
}

func (s *script) spawn(args []string) {
	create := func(suffix string) *os.File {
		file, err := os.Create(s.MkAbs(args[0] + suffix))
		s.Check(err)
		s.Defer(func() { file.Close() })
		return file
	}
	stdin, input, err := os.Pipe()
	s.Check(err)
	defer stdin.Close()
	s.Defer(func() { input.Close() })
	cmd := exec.CommandContext(brokertest.Context(s.t), "siftbus", args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.MkAbs("."), s.env, stdin, create(".out"), create(".err")
	s.Check(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	s.spawned[args[0]] = spawned{input, ended}
}

func (s *script) feed(args []string) {
	_, err := s.spawned[args[0]].input.WriteString(args[1] + "\n")
	s.Check(err)
}

func (s *script) await(args []string) {
	pattern := regexp.MustCompile(args[1])
	brokertest.Eventually(s.t, args[1]+" in "+args[0], func() bool { return pattern.MatchString(s.ReadFile(args[0])) })
}

func (s *script) finish(args []string) { s.expectStatus(<-s.spawned[args[0]].ended, args[1]) }

func (s *script) unescape(args []string) {
	text, err := strconv.Unquote(`"` + regexp.MustCompile(`"`).ReplaceAllString(args[1], `\"`) + `"`)
	s.Check(err)
	s.Check(os.WriteFile(s.MkAbs(args[0]), []byte(text), 0o600))
}
