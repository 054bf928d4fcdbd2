//go:build browser

// Package browsertest drives the console and an EventSource in headless Chromium. It is a module
// of its own, which keeps the driver out of the product's go.mod.
//
//	go -C broker/web/browsertest test -tags browser ./...
package browsertest

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"

	"github.com/siftbus/siftbus/broker"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/client"
)

var browser *rod.Browser

func TestMain(m *testing.M) {
	path, found := launcher.LookPath()
	if !found {
		log.Fatal("these tests need Chromium or Chrome on the PATH")
	}
	process := launcher.New().Bin(path).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update")
	browser = rod.New().ControlURL(process.MustLaunch()).MustConnect()
	defer process.Cleanup()
	defer browser.MustClose()
	m.Run()
}

type page struct {
	*rod.Page
	t *testing.T
}

func open(t *testing.T, b *broker.Broker) page {
	tab := browser.MustPage()
	t.Cleanup(tab.MustClose)
	p := tab.Timeout(2 * time.Minute).WithPanic(func(err any) { t.Fatal(err) })
	return page{p.MustNavigate("http://" + b.HTTPAddress()).MustWaitLoad(), t}
}

// texts returns the text of each element that a selector finds.
func (p page) texts(selector string) (texts []string) {
	for _, text := range p.MustEval(`s => [...document.querySelectorAll(s)].map(e => e.textContent)`, selector).Arr() {
		texts = append(texts, text.Str())
	}
	return texts
}

func (p page) await(selector string, want ...string) {
	p.t.Helper()
	brokertest.Eventually(p.t, fmt.Sprintf("%s shows %q", selector, want), func() bool { return slices.Equal(p.texts(selector), want) })
}

func (p page) awaitPart(selector, part string) {
	p.t.Helper()
	brokertest.Eventually(p.t, fmt.Sprintf("%s has %q", selector, part), func() bool {
		return strings.Contains(strings.Join(p.texts(selector), "\n"), part)
	})
}

func (p page) enter(selector, text string) {
	p.MustElement(selector).MustSelectAllText().MustInput(text)
}

func publish(t *testing.T, c *client.Client, e client.Event) {
	if _, err := c.Publish(brokertest.Context(t), e); err != nil {
		t.Fatal(err)
	}
}
