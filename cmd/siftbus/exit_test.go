package main

import (
	"fmt"
	"io/fs"
	"net"
	"syscall"
	"testing"
)

func TestOnlyAClosedOutputIsNoFailure(t *testing.T) {
	if !readerLeft(fmt.Errorf("printing: %w", &fs.PathError{Op: "write", Path: "/dev/stdout", Err: syscall.EPIPE})) {
		t.Error("a closed pipe counts as a failure")
	}
	if readerLeft(&net.OpError{Op: "write", Err: syscall.EPIPE}) {
		t.Error("a broken connection counts as success")
	}
}
