package web_test

import (
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"testing"

	"github.com/siftbus/siftbus/broker/brokertest"
)

func TestTheOverlayHasEveryBrokersLinks(t *testing.T) {
	overlay := brokertest.New(t, brokertest.Strategy("filtering"))
	a := visit(t, overlay.Start("a", brokertest.Neighbors("b")))
	overlay.Start("b", brokertest.Neighbors("a"))
	c := visit(t, overlay.Start("c", brokertest.Neighbors("b")))
	events := a.subscribe(filtered("t", "n > 1"))
	c.publish("t", `{"n":1}{"n":2}`)
	events.expect(`{"n":2}`)

	type link struct {
		Peer    string
		Sources []string
	}
	want := map[string][]string{"ab": {"a"}, "bc": {"a", "b"}, "cb": {"c"}, "ba": {"b", "c"}}
	brokertest.Eventually(t, "each link names the brokers behind it", func() bool {
		var view struct {
			Members []struct {
				Name  string
				Links []link
			}
		}
		if err := json.NewDecoder(a.request(http.MethodGet, "/v1/overlay", nil).Body).Decode(&view); err != nil {
			t.Fatal(err)
		}
		got := map[string][]string{}
		for _, m := range view.Members {
			for _, l := range m.Links {
				got[m.Name+l.Peer] = slices.Sorted(slices.Values(l.Sources))
			}
		}
		return reflect.DeepEqual(got, want)
	})
}
