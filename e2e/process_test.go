//go:build linux && (e2e || soak)

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// binary is built once. A test that runs itself again in a namespace is told where it is.
var binary = os.Getenv("E2E_BINARY")

func TestMain(m *testing.M) {
	if binary == "" {
		dir, err := os.MkdirTemp("", "siftbus-e2e")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "siftbus")
		if out, err := exec.Command("go", "build", "-o", binary, "../cmd/siftbus").CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v\n%s", err, out))
		}
	}
	m.Run()
}

// eventually waits until a condition holds, and fails the test if something has plainly hung.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (r *transcript) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(p)
}

func (r *transcript) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

// process is a command that does not outlive its test.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript
	exited         chan struct{}
}

func command(t *testing.T, name string, args ...string) *process {
	p := &process{Cmd: exec.Command(name, args...), t: t, exited: make(chan struct{})}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	p.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SIFTBUS_") })
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return p
}

func siftbus(t *testing.T, args ...string) *process { return command(t, binary, args...) }

func (p *process) start() *process {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	p.t.Cleanup(func() {
		p.kill()
		if said := p.stderr.String(); p.t.Failed() && said != "" {
			p.t.Logf("%s said:\n%s", p, said[max(0, len(said)-3000):])
		}
	})
	return p
}

func (p *process) signal(signal syscall.Signal) { _ = p.Process.Signal(signal) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// expectExit waits for the process to end with this status.
func (p *process) expectExit(want int) *process {
	p.t.Helper()
	eventually(p.t, "the end of "+p.String(), p.hasExited)
	if got := p.ProcessState.ExitCode(); got != want {
		p.t.Fatalf("%s ended with %v, want status %d", p, p.ProcessState, want)
	}
	return p
}

// output runs the process to a good end, and returns what it printed.
func (p *process) output() string {
	p.t.Helper()
	return p.start().expectExit(0).stdout.String()
}

// awaitLine returns the nth line of standard error, from 1, that has this text.
func (p *process) awaitLine(text string, nth int) (found string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%q from %s", text, p), func() bool {
		exited, seen := p.hasExited(), 0
		for found = range strings.Lines(p.stderr.String()) {
			if strings.Contains(found, text) && strings.HasSuffix(found, "\n") {
				if seen++; seen == nth {
					return true
				}
			}
		}
		if exited {
			p.t.Fatalf("%s ended without saying %q", p, text)
		}
		return false
	})
	return found
}
