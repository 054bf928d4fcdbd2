package web

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// fence keeps other sites' pages out. A broker on loopback asks for no token, so without it any
// page in the user's browser could publish with a form, or read by pointing its own name at
// 127.0.0.1.
func (s *server) fence(next http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		header.Set("Vary", "Origin")
		if host := (&url.URL{Host: r.Host}).Hostname(); !s.answersTo(host) {
			return foreign("this broker does not answer to the name %.200q: add it to allowed_hosts", host)
		}

		switch origin := r.Header.Get("Origin"); {
		case origin == "":
			if embedded(r) {
				return foreign("a page of another site may call this broker only by CORS, from one of allowed_origins")
			}
		case sameOrigin(r, origin):
		case !listed(s.Config.AllowedOrigins, origin):
			return foreign("pages from %.200q may not call this broker: add that to allowed_origins", origin)
		default:
			header.Set("Access-Control-Allow-Origin", origin)
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Methods", "GET, POST")
				header.Set("Access-Control-Allow-Headers", "Authorization, Cache-Control, Content-Type, Last-Event-ID")
				header.Set("Access-Control-Max-Age", "600")
				w.WriteHeader(http.StatusNoContent)
				return nil
			}
		}
		next.ServeHTTP(w, r)
		return nil
	}
}

func (s *server) answersTo(host string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	listening, _, _ := net.SplitHostPort(s.Config.HTTP)
	_, err := netip.ParseAddr(host)
	return err == nil || host == "" || host == "localhost" ||
		strings.EqualFold(host, s.Config.PublicHost) || strings.EqualFold(host, listening) ||
		listed(s.Config.AllowedHosts, host) || s.broker.Certifies(host)
}

// sameOrigin allows for a proxy that ends TLS in front of the broker.
func sameOrigin(r *http.Request, origin string) bool {
	return strings.EqualFold(origin, "https://"+r.Host) || r.TLS == nil && strings.EqualFold(origin, "http://"+r.Host)
}

// embedded recognises what another site asks for without an Origin, such as an image or a script.
// A link to the console is let through.
func embedded(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	link := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	return site != "" && site != "same-origin" && site != "none" && !link
}

func listed(allowed []string, name string) bool {
	return slices.ContainsFunc(allowed, func(entry string) bool { return entry == "*" || strings.EqualFold(entry, name) })
}

func foreign(format string, args ...any) error {
	return &failure{status: http.StatusForbidden, Code: "denied", Message: fmt.Sprintf(format, args...)}
}
