package hub

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/siftbus/siftbus/broker/auth"
)

// accounts counts what each name uses across its connections, against its grant's limits.
type accounts struct {
	subscriptions atomic.Int64 // of all names

	mu     sync.Mutex
	byName map[string]*account
}

type account struct {
	name          string
	streams       int
	subscriptions atomic.Int64
	rate          *rate.Limiter
}

func (as *accounts) open(grant *auth.Grant) *account {
	as.mu.Lock()
	defer as.mu.Unlock()
	a := as.byName[grant.Name]
	if a == nil {
		if as.byName == nil {
			as.byName = map[string]*account{}
		}
		a = &account{name: grant.Name}
		as.byName[grant.Name] = a
	}
	// A second's worth may come at once.
	burst := int(math.Ceil(min(grant.MaxRate, math.MaxInt32)))
	if a.rate == nil {
		a.rate = rate.NewLimiter(rate.Limit(grant.MaxRate), burst)
	} else if grant.MaxRate > 0 {
		a.rate.SetLimit(rate.Limit(grant.MaxRate))
		a.rate.SetBurst(burst)
	}
	a.streams++
	return a
}

func (as *accounts) close(a *account) {
	release := func() {
		as.mu.Lock()
		defer as.mu.Unlock()
		if a.streams--; a.streams == 0 {
			delete(as.byName, a.name)
		}
	}
	if limit := a.rate.Limit(); limit > 0 {
		// Connecting again must not refill the allowance sooner than waiting would.
		time.AfterFunc(time.Duration(float64(a.rate.Burst())/float64(limit)*float64(time.Second)), release)
	} else {
		release()
	}
}

func (as *accounts) addSubscription(a *account, grant *auth.Grant, limit int) error {
	own, all := a.subscriptions.Add(1), as.subscriptions.Add(1)
	switch {
	case grant.MaxSubscriptions > 0 && own > int64(grant.MaxSubscriptions):
		as.removeSubscription(a)
		return fmt.Errorf("%w of %d subscriptions for %q", errLimit, grant.MaxSubscriptions, grant.Name)
	case all > int64(limit):
		as.removeSubscription(a)
		return fmt.Errorf("%w of %d subscriptions a broker", errLimit, limit)
	}
	return nil
}

func (as *accounts) removeSubscription(a *account) {
	a.subscriptions.Add(-1)
	as.subscriptions.Add(-1)
}

func (a *account) spend(grant *auth.Grant) error {
	if grant.MaxRate > 0 && !a.rate.Allow() {
		return fmt.Errorf("%w of %g events a second for %q", errRate, grant.MaxRate, grant.Name)
	}
	return nil
}
