package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// command has none of the caller's SIFTBUS_ variables, so that every setting is the default.
func command(name string, arguments ...string) *exec.Cmd {
	c := exec.Command(name, arguments...)
	c.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SIFTBUS_") })
	return c
}

// output runs a command to its end.
func (l *lab) output(c *exec.Cmd) string {
	var complaints strings.Builder
	c.Stderr = &complaints
	printed, err := c.Output()
	if err != nil {
		l.must(fmt.Errorf("%s: %w\n%s", c, err, &complaints))
	}
	return strings.TrimSpace(string(printed))
}

// binary returns the siftbus program.
func (l *lab) binary() string {
	if l.siftbus == "" {
		l.siftbus = filepath.Join(l.folder, "siftbus")
		l.output(command("go", "-C", "..", "build", "-o", l.siftbus, "./cmd/siftbus"))
	}
	return l.siftbus
}

// serve starts a server that lasts as long as the benchmark, and waits for it to log "ready".
func (l *lab) serve(name string, arguments ...string) (pid int) {
	return l.start(command(name, arguments...), "ready")
}

// start runs a command for as long as the benchmark, and waits for it to log a word.
func (l *lab) start(c *exec.Cmd, awaited string) (pid int) {
	log, err := c.StderrPipe()
	l.must(err)
	l.must(c.Start())
	l.atEnd(func() { _, _ = c.Process.Kill(), c.Wait() })

	started := make(chan struct{})
	go func() {
		var before strings.Builder
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if slices.ContainsFunc(strings.Fields(lines.Text()), func(word string) bool { return word == awaited || word == "msg="+awaited }) {
				close(started)
				_, _ = io.Copy(io.Discard, log)
				return
			}
			fmt.Fprintln(&before, lines.Text())
		}
		l.fail(fmt.Errorf("%s did not start:\n%s", c, &before))
	}()
	select {
	case <-started:
	case <-l.ctx.Done():
		l.must(nil)
	}
	return c.Process.Pid
}

// freeAddresses returns different loopback addresses that nothing listens on.
func (l *lab) freeAddresses(n int) (addresses []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		l.must(err)
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

// residentBytes is the memory that a process occupies.
func (l *lab) residentBytes(pid int) float64 {
	kibibytes, err := strconv.ParseFloat(l.output(command("ps", "-o", "rss=", "-p", strconv.Itoa(pid))), 64)
	l.must(err)
	return kibibytes * 1024
}
