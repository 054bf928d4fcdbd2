package routing_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/siftbus/siftbus/routing"
)

// linksOf gives the automatic links of brokers that are dealt to zones in turn, both ways.
func linksOf(brokers, zones int) map[routing.Member]map[routing.Member]bool {
	var members []routing.Member
	named, links := map[string]routing.Member{}, map[routing.Member]map[routing.Member]bool{}
	for i := range brokers {
		m := routing.Member{Name: fmt.Sprint("b", i), Zone: fmt.Sprint("z", i%zones)}
		members, named[m.Name], links[m] = append(members, m), m, map[routing.Member]bool{}
	}
	for _, m := range members {
		for _, name := range routing.AutomaticLinks(m, members) {
			links[m][named[name]], links[named[name]][m] = true, true
		}
	}
	return links
}

func TestSmallZonesAreMeshesWithTwoLinksBetweenEachPair(t *testing.T) {
	between := map[[2]string]int{}
	for m, others := range linksOf(3*routing.MeshLimit, 3) {
		within := 0
		for other := range others {
			if other.Zone == m.Zone {
				within++
			} else {
				between[[2]string{m.Zone, other.Zone}]++
			}
		}
		if within != routing.MeshLimit-1 {
			t.Errorf("%s has %d links in its zone", m.Name, within)
		}
	}
	for zones, count := range between {
		if count != 2 || len(between) != 6 {
			t.Errorf("%v: %d links, and %d ordered pairs are linked", zones, count, len(between))
		}
	}
}

func TestALargeZoneHasAboutLogNLinksABroker(t *testing.T) {
	const brokers = 300
	total := 0
	for _, others := range linksOf(brokers, 1) {
		total += len(others)
	}
	if mean, log := float64(total)/brokers, math.Log2(brokers); mean < log/2 || mean > 2*log {
		t.Errorf("%.1f links a broker, and log N is %.1f", mean, log)
	}
}
