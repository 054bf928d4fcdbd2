package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// query reads a request's options, and keeps the first that is wrong.
type query struct {
	url.Values
	err error
}

// parseQuery refuses what it does not know, since a misspelt filter would deliver everything.
func parseQuery(r *http.Request, known ...string) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &query{Values: values}
	if err != nil {
		q.fail("the query is not percent-encoded: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if name != "token" && !slices.Contains(known, name) {
			q.fail("%.40q is not an option here, only %s; an & in a value is written %%26", name, strings.Join(known, ", "))
		}
	}
	return q
}

func (q *query) fail(format string, args ...any) {
	if q.err == nil {
		q.err = badRequest(format, args...)
	}
}

func (q *query) text(name string) string {
	if len(q.Values[name]) > 1 {
		q.fail("%s is given more than once", name)
	}
	return q.Get(name)
}

// flag is also true for a name with no value.
func (q *query) flag(name string) bool {
	if q.text(name) == "" {
		return q.Has(name)
	}
	on, err := strconv.ParseBool(q.Get(name))
	if err != nil {
		q.fail("%s must be true or false", name)
	}
	return on
}

func choose[T any](q *query, name string, choices map[string]T, otherwise T) T {
	if q.text(name) == "" {
		return otherwise
	}
	chosen, ok := choices[q.Get(name)]
	if !ok {
		q.fail("%s must be one of %s", name, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return chosen
}
