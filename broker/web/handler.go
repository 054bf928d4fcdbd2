package web

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/siftbus/siftbus/broker/auth"
)

// handler answers a request, or returns why not before it has written anything.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		f := describe(err)
		refuse(w, r, f.status, f)
	}
}

func plain(h http.HandlerFunc) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		h(w, r)
		return nil
	}
}

// methods stands in for ServeMux's own choice by method, whose refusal is not JSON.
type methods map[string]handler

func (m methods) serve() handler {
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	return func(w http.ResponseWriter, r *http.Request) error {
		method := r.Method
		if method == http.MethodHead {
			method = http.MethodGet
		}
		if h := m[method]; h != nil {
			return h(w, r)
		}
		w.Header().Set("Allow", allowed)
		return &failure{status: http.StatusMethodNotAllowed, Code: "bad_request", Message: fmt.Sprintf("this address takes only %s", allowed)}
	}
}

// authenticated runs next with the caller's grant in a context that ends when its token does.
func (s *server) authenticated(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		authenticate, token := s.Auth.Authenticate, auth.Bearer(r.Header.Get("Authorization"))
		if token == "" {
			authenticate, token = s.Auth.AuthenticateFromURL, r.URL.Query().Get("token")
		}
		ctx, release, err := authenticate(r.Context(), token)
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return err
		}
		defer release()
		return next(w, r.WithContext(ctx))
	}
}

func (s *server) inspecting(next handler) handler {
	return s.authenticated(func(w http.ResponseWriter, r *http.Request) error {
		if err := auth.GrantOf(r.Context()).CheckInspect(); err != nil {
			return err
		}
		return next(w, r)
	})
}
