package web_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/broker"
	"github.com/siftbus/siftbus/broker/brokertest"
)

// site is one broker as an HTTP client sees it.
type site struct {
	*testing.T
	broker *broker.Broker
	base   string
	client *http.Client
}

func start(t *testing.T, options ...brokertest.Option) *site {
	return visit(t, brokertest.New(t).Start("a", options...))
}

func visit(t *testing.T, b *broker.Broker) *site {
	client := &http.Client{Transport: &http.Transport{}}
	t.Cleanup(client.CloseIdleConnections)
	return &site{T: t, broker: b, base: "http://" + b.HTTPAddress(), client: client}
}

// request sends headers given as name, value, name, value.
func (s *site) request(method, path string, body io.Reader, headers ...string) *http.Response {
	s.Helper()
	request, err := http.NewRequestWithContext(brokertest.Context(s), method, s.base+path, body)
	if err != nil {
		s.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { response.Body.Close() })
	return response
}

// answer is any JSON that the broker answers with.
type answer struct {
	Status            int
	Error, Code       string
	Line, Column      int
	Accepted, Refused int
	Refusals          []answer
	Skipped           []string
}

func (s *site) decode(response *http.Response) answer {
	s.Helper()
	a := answer{Status: response.StatusCode}
	if kind := response.Header.Get("Content-Type"); kind != "application/json" {
		s.Fatalf("status %d came with the type %q", a.Status, kind)
	}
	if err := json.NewDecoder(response.Body).Decode(&a); err != nil {
		s.Fatal(err)
	}
	return a
}

func (s *site) post(path, body string, headers ...string) answer {
	s.Helper()
	return s.decode(s.request(http.MethodPost, "/v1/topics/"+path, strings.NewReader(body), headers...))
}

func (s *site) publish(path, body string, headers ...string) {
	s.Helper()
	if a := s.post(path, body, headers...); a.Status != http.StatusOK {
		s.Fatalf("publishing to %s: %+v", path, a)
	}
}

func filtered(topic, filter string) string { return topic + "?filter=" + url.QueryEscape(filter) }

// source reads server-sent events as a browser does.
type source struct {
	*testing.T
	body   io.ReadCloser
	lines  *bufio.Scanner
	lastID string
}

type message struct{ name, data string }

func (s *site) open(path string, headers ...string) *source {
	s.Helper()
	response := s.request(http.MethodGet, "/v1/topics/"+path, nil, headers...)
	if response.Header.Get("Content-Type") != "text/event-stream" {
		s.Fatalf("subscribing to %s: %+v", path, s.decode(response))
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 8<<20)
	return &source{T: s.T, body: response.Body, lines: lines}
}

func (s *site) subscribe(path string, headers ...string) *source {
	s.Helper()
	events := s.open(path, headers...)
	events.notice("subscribed")
	return events
}

func (s *source) next() (m message) {
	s.Helper()
	var data []string
	for s.lines.Scan() {
		if strings.Contains(s.lines.Text(), "\r") {
			s.Fatalf("a browser would split the line %q", s.lines.Text())
		}
		switch field, value, _ := strings.Cut(s.lines.Text(), ": "); {
		case s.lines.Text() == "" && data != nil:
			m.data = strings.Join(data, "\n")
			return m
		case field == "data":
			data = append(data, value)
		case field == "event":
			m.name = value
		case field == "id":
			s.lastID = value
		}
	}
	if err := s.lines.Err(); err != nil {
		s.Fatal(err)
	}
	return message{name: "closed"}
}

func (s *source) expect(bodies ...string) {
	s.Helper()
	for _, body := range bodies {
		if got := s.next(); got != (message{data: body}) {
			s.Fatalf("got %.200q, want the event %.200q", got, body)
		}
	}
}

func (s *source) notice(name string) string {
	s.Helper()
	got := s.next()
	if got.name != name {
		s.Fatalf("got %.200q, want the notice %q", got, name)
	}
	return got.data
}
