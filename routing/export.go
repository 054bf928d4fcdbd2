package routing

import (
	"time"

	"github.com/siftbus/siftbus/filter"
)

// export keeps one peer supplied with the filters of ours that overlap its claim and that no
// other filter of ours covers.
type export struct {
	claim    *Claim
	scanning *Claim // the claim as it was when the running scan began; nil if there is none
	scanned  uint32 // the frontier's ids below this have been checked

	widths []width // by the frontier's id
	exact  int
	wide   wideFilters

	queue         []Update
	queued, acked uint64 // counts of updates
	waiting       []awaited
	without       time.Time // when a subscription was first confirmed without this peer
}

type awaited struct {
	updates uint64
	*confirming
}

// Work is done in pieces, so that publishers never wait long for the node.
const (
	scanPiece     = 512
	updatesPiece  = 128
	updatesBytes  = 64 << 10
	resyncBacklog = 10_000
)

// setClaim lets a running scan finish, or a claim that keeps changing would never be confirmed.
func (x *export) setClaim(claim *Claim) {
	if x.claim = claim; x.scanning == nil {
		x.rescan()
	}
}

func (x *export) rescan() { x.scanning, x.scanned = x.claim, 0 }

// scan checks the next piece of the frontier against the newest claim. After the last piece it
// confirms the claim that it began with: the peer relies on that only for the regions that have
// been in every claim since, and each piece was checked against those.
func (x *export) scan(n *Node, p *peer) (more bool) {
	if x.scanning == nil {
		return false
	}
	if len(x.claim.Regions) > 0 || x.size() > 0 {
		piece := max(scanPiece/max(len(x.claim.Regions)/16, 1), 1)
		for ; piece > 0 && x.scanned < n.frontier.Cap(); piece-- {
			x.scanned++ // first, as reconcile may start the scan afresh
			x.reconcile(n, p, x.scanned-1)
		}
		if x.scanned < n.frontier.Cap() {
			return true
		}
	}
	if len(x.claim.Regions) > 0 {
		x.push(n, p, Update{Op: ConfirmClaim, ID: x.scanning.Number})
	}
	if x.scanning != x.claim {
		x.rescan()
		return true
	}
	x.scanning = nil
	return false
}

func (x *export) reconcile(n *Node, p *peer, id uint32) {
	if !n.frontier.Shown(id) {
		return
	}
	if f := n.frontier.Filter(id); x.claim.overlaps(f) {
		x.add(n, p, id, f)
	} else {
		x.remove(n, p, id, f)
	}
}

func (x *export) add(n *Node, p *peer, id uint32, f *filter.Filter) {
	for int(id) >= len(x.widths) {
		x.widths = append(x.widths, unsent)
	}
	switch {
	case x.widths[id] != unsent:
	case x.exact < n.config.FilterBudget:
		x.widths[id] = exact
		x.exact++
		x.push(n, p, Update{Op: AddFilter, ID: uint64(id), Filter: f})
	default:
		var added *wideFilter
		if x.widths[id], added = x.wide.add(f, n.config.FilterBudget); added != nil {
			x.push(n, p, Update{Op: AddFilter, ID: added.id, Filter: added.filter})
		}
	}
}

func (x *export) remove(n *Node, p *peer, id uint32, f *filter.Filter) {
	if int(id) >= len(x.widths) || x.widths[id] == unsent {
		return
	}
	sentAs := x.widths[id]
	x.widths[id] = unsent
	if sentAs == exact {
		x.exact--
		x.push(n, p, Update{Op: RemoveFilter, ID: uint64(id)})
	} else if removed := x.wide.remove(f, sentAs); removed != nil {
		x.push(n, p, Update{Op: RemoveFilter, ID: removed.id})
	}
	if p.absent && len(x.queue) > 2*x.size()+resyncBacklog {
		// Sending everything afresh is now less than sending all that has happened.
		x.clear()
		x.push(n, p, Update{Op: ClearFilters})
		x.rescan()
	}
}

func (x *export) size() int { return x.exact + len(x.wide.byText) }

func (x *export) push(n *Node, p *peer, update Update) {
	x.queue = append(x.queue, update)
	x.queued++
	n.schedule(p)
}

// take returns the next piece of the queue, and the count of updates up to its end.
func (x *export) take() (updates []Update, through uint64) {
	count := 0
	for size := 0; count < min(len(x.queue), updatesPiece) && size < updatesBytes; count++ {
		size += updateSize(x.queue[count].Filter)
	}
	if count == 0 {
		return nil, 0
	}
	if updates, x.queue = x.queue[:count:count], x.queue[count:]; len(x.queue) == 0 {
		x.queue = nil
	}
	return updates, x.queued - uint64(len(x.queue))
}

func (x *export) clear() {
	x.widths, x.exact, x.wide, x.queue = nil, 0, wideFilters{}, nil
}

// restart follows the peer's having dropped our filters and its claim.
func (x *export) restart(n *Node) {
	x.clear()
	x.claim, x.scanning = nil, nil
	x.acknowledge(n, x.queued)
}

// await holds a confirmation back until the peer has all the updates queued so far.
func (x *export) await(n *Node, p *peer, c *confirming) {
	switch {
	case x.acked == x.queued:
	case p.absent:
		x.noteWithout(n)
	default:
		c.waiting++
		x.waiting = append(x.waiting, awaited{x.queued, c})
	}
}

func (x *export) acknowledge(n *Node, updates uint64) {
	x.acked = max(x.acked, updates)
	for len(x.waiting) > 0 && x.waiting[0].updates <= x.acked {
		c := x.waiting[0].confirming
		x.waiting[0], x.waiting = awaited{}, x.waiting[1:]
		n.confirm(c)
	}
}

// releaseAll confirms the waiting subscriptions without this peer.
func (x *export) releaseAll(n *Node) {
	for _, w := range x.waiting {
		x.noteWithout(n)
		n.confirm(w.confirming)
	}
	x.waiting = nil
}

func (x *export) noteWithout(n *Node) {
	if x.without.IsZero() {
		x.without = n.now
	}
}

func (x *export) takeWithout() (unixNano int64) {
	if !x.without.IsZero() {
		unixNano, x.without = x.without.UnixNano(), time.Time{}
	}
	return unixNano
}
