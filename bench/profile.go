package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"sync"
	"time"
)

const profileSeconds = 5

// profile repeats a trial while profiling this process, which holds the clients or the library,
// and each of our brokers.
func (l *lab) profile(name string, run trial) {
	l.must(os.MkdirAll(l.profiles, 0o755))
	path := func(who string) string { return filepath.Join(l.profiles, name+"-"+who+".pprof") }
	own, err := os.Create(path("bench"))
	l.must(err)
	defer own.Close()
	l.must(pprof.StartCPUProfile(own))
	defer pprof.StopCPUProfile()

	var fetching sync.WaitGroup
	defer fetching.Wait()
	for i, b := range l.brokers {
		fetching.Go(func() {
			l.must(os.WriteFile(path(fmt.Sprint("broker", i+1)), b.get(fmt.Sprint("/debug/pprof/profile?seconds=", profileSeconds)), 0o644))
		})
	}
	for began := time.Now(); time.Since(began) < profileSeconds*time.Second; {
		run()
	}
}
