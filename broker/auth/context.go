package auth

import (
	"context"
	"strings"
)

type grantKey struct{}

func withGrant(ctx context.Context, grant *Grant) context.Context {
	return context.WithValue(ctx, grantKey{}, grant)
}

// GrantOf returns the grant in a context, or else one that allows nothing.
func GrantOf(ctx context.Context) *Grant {
	if grant, ok := ctx.Value(grantKey{}).(*Grant); ok {
		return grant
	}
	return &Grant{}
}

// Bearer takes the token out of an Authorization header.
func Bearer(header string) string {
	if scheme, token, ok := strings.Cut(header, " "); ok && strings.EqualFold(scheme, "bearer") {
		return strings.TrimSpace(token)
	}
	return header
}
