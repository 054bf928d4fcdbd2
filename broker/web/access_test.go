package web_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/internal/pki"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

const jwtSecret = "a secret that is long enough to sign with"

var (
	all    = []string{">"}
	grants = map[string]auth.Claims{
		"admin":     {Publish: all, Subscribe: all, Inspect: true},
		"reader":    {Subscribe: []string{"t"}},
		"writer":    {Publish: []string{"t"}},
		"elsewhere": {Publish: []string{"u"}, Subscribe: []string{"u"}},
	}
)

func tokenOf(name string) string  { return "the-long-lived-token-of-" + name }
func bearer(name string) []string { return []string{"Authorization", "Bearer " + tokenOf(name)} }

func tokens(grants map[string]auth.Claims) brokertest.Option {
	return func(c *config.Config) {
		c.JWT.Secret = jwtSecret
		for name, claims := range grants {
			c.Tokens = append(c.Tokens, config.Token{Name: name, Token: yamlfile.Secret(tokenOf(name)), Claims: claims})
		}
	}
}

func sign(t *testing.T, secret string, claims auth.Claims, lifetime time.Duration) string {
	token, err := (&auth.Keys{Secret: []byte(secret)}).Sign("holder", claims, time.Now().Add(lifetime))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestEveryRouteAgainstEveryCredential(t *testing.T) {
	s := start(t, tokens(grants), durable(t, "d"), func(c *config.Config) { c.Pprof = true })
	admin := grants["admin"]
	routes := map[string][]string{
		"open":      {"GET /", "GET /console/index.html", "GET /healthz", "GET /readyz"},
		"publish":   {"POST /v1/topics/t"},
		"subscribe": {"GET /v1/topics/t", "HEAD /v1/topics/t"},
		"wildcard":  {"GET /v1/topics/>"},
		"inspect":   {"GET /metrics", "GET /v1/overlay", "GET /v1/subscriptions", "GET /v1/groups", "GET /debug/pprof/", "GET /debug/pprof/goroutine"},
	}
	const everything = "publish subscribe wildcard inspect"
	for _, c := range []struct {
		name, token string
		inURL       bool
		allowed     string
		otherwise   int
	}{
		{"missing", "", false, "", 401},
		{"wrong", tokenOf("nobody"), false, "", 401},
		{"forged", sign(t, "some other secret", admin, time.Minute), false, "", 401},
		{"expired", sign(t, jwtSecret, admin, -time.Minute), false, "", 401},
		{"expired in the URL", sign(t, jwtSecret, admin, -time.Minute), true, "", 401},
		{"long-lived in the URL", tokenOf("admin"), true, "", 401},
		{"long JWT in the URL", sign(t, jwtSecret, admin, 24*time.Hour), true, "", 401},
		{"other topics", tokenOf("elsewhere"), false, "", 403},
		{"reader", tokenOf("reader"), false, "subscribe", 403},
		{"writer", tokenOf("writer"), false, "publish", 403},
		{"reader in the URL", sign(t, jwtSecret, grants["reader"], time.Minute), true, "subscribe", 403},
		{"admin", tokenOf("admin"), false, everything, 0},
		{"long JWT", sign(t, jwtSecret, admin, 24*time.Hour), false, everything, 0},
		{"short JWT in the URL", sign(t, jwtSecret, admin, time.Minute), true, everything, 0},
	} {
		for need, routes := range routes {
			for _, route := range routes {
				method, path, _ := strings.Cut(route, " ")
				headers := []string{"Authorization", "Bearer " + c.token}
				if c.inURL {
					path, headers = path+"?token="+c.token, nil
				} else if c.token == "" {
					headers = nil
				}
				want := c.otherwise
				if need == "open" || strings.Contains(c.allowed, need) {
					want = 200
				}
				response := s.request(method, path, nil, headers...)
				if response.StatusCode != want {
					t.Errorf("%s, %s: status %d, want %d", c.name, route, response.StatusCode, want)
				} else if want != 200 && method != http.MethodHead && c.token != "" && strings.Contains(s.decode(response).Error, c.token) {
					t.Errorf("%s, %s: the error repeats the token", c.name, route)
				}
				response.Body.Close()
			}
		}
	}
}

func TestProfilesAreOffByDefault(t *testing.T) {
	if status := start(t).request(http.MethodGet, "/debug/pprof/", nil).StatusCode; status != 404 {
		t.Errorf("status %d", status)
	}
}

func TestAGrantNarrowsAStreamAndItsExpiryEndsIt(t *testing.T) {
	s := start(t, tokens(grants))
	acme := auth.Claims{Subscribe: all, Filter: `tenant == "acme"`}
	events := s.subscribe(filtered("t", "true || true") + "&token=" + sign(t, jwtSecret, acme, time.Minute))
	s.publish("t", `{"tenant":"other"}{"tenant":"acme"}`, bearer("admin")...)
	events.expect(`{"tenant":"acme"}`)

	events = s.subscribe("t?token=" + sign(t, jwtSecret, acme, 2500*time.Millisecond))
	if why := events.notice("end"); !strings.Contains(why, "expired") {
		t.Error(why)
	}
	events.notice("closed")
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	s := start(t, func(c *config.Config) {
		c.AllowedOrigins, c.AllowedHosts = []string{"https://app.example.com"}, []string{"bus.example.com"}
	})
	events := s.subscribe("t")
	for _, headers := range [][]string{
		{"Origin", "https://other.example.com", "Content-Type", "text/plain"},
		{"Origin", "https://app.example.com:8443"},
		{"Origin", "http://app.example.com"},
		{"Origin", "http://127.0.0.1:1"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "document"},
		{"Host", "other.example.com"},
		{"Host", "localhost.example.com:7402", "Origin", "http://localhost.example.com:7402", "Sec-Fetch-Site", "same-origin"},
	} {
		for _, route := range []string{"POST /v1/topics/t", "GET /v1/topics/t", "OPTIONS /v1/topics/t", "GET /metrics", "GET /v1/overlay"} {
			method, path, _ := strings.Cut(route, " ")
			response := s.request(method, path, strings.NewReader(`{"foreign":true}`), headers...)
			if response.StatusCode != 403 || response.Header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s with %q: status %d, %v", route, headers, response.StatusCode, response.Header)
			}
			response.Body.Close()
		}
	}
	for _, headers := range [][]string{
		{"Origin", s.base, "Sec-Fetch-Site", "same-origin"},
		{"Origin", "https://app.example.com", "Sec-Fetch-Site", "cross-site"},
		{"Host", "LOCALHOST:9"},
		{"Host", "[::1]:9"},
		{"Host", "bus.example.com", "Origin", "https://bus.example.com"},
	} {
		s.publish("t", "{}", headers...)
		events.expect("{}")
	}

	preflight := s.request(http.MethodOptions, "/v1/topics/t", nil, "Origin", "https://app.example.com", "Access-Control-Request-Method", "POST")
	if h := preflight.Header; preflight.StatusCode != 204 || h.Get("Access-Control-Allow-Origin") != "https://app.example.com" ||
		!strings.Contains(h.Get("Access-Control-Allow-Headers"), "Authorization") {
		t.Errorf("preflight: status %d, %v", preflight.StatusCode, h)
	}
	for dest, want := range map[string]int{"document": 200, "iframe": 403} {
		if got := s.request(http.MethodGet, "/", nil, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", dest).StatusCode; got != want {
			t.Errorf("the console as another site's %s: status %d", dest, got)
		}
	}
}

func TestTLSServesHTTP2UnderTheCertificatesNames(t *testing.T) {
	authority, err := pki.NewAuthority("test")
	if err != nil {
		t.Fatal(err)
	}
	pair, err := authority.Issue("127.0.0.1", "bus.example.com")
	if err != nil {
		t.Fatal(err)
	}
	write := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	s := start(t, func(c *config.Config) { c.TLS = config.TLS{Cert: write(pair.Cert), Key: write(pair.Key)} })
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.Cert)
	s.base = "https://" + s.broker.HTTPAddress()
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}

	events := s.subscribe("t?latest")
	s.publish("t", "{}", "Host", "bus.example.com")
	events.expect("{}")
	if response := s.request(http.MethodGet, "/healthz", nil, "Host", "other.example.com"); response.StatusCode != 403 || response.ProtoMajor != 2 {
		t.Errorf("%s %s", response.Proto, response.Status)
	}
}
