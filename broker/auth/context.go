package auth

import "context"

type grantKey struct{}

// WithGrant returns a context that carries the caller's grant.
func WithGrant(ctx context.Context, grant *Grant) context.Context {
	return context.WithValue(ctx, grantKey{}, grant)
}

// GrantOf returns the grant in a context, or else one that allows nothing.
func GrantOf(ctx context.Context) *Grant {
	if grant, ok := ctx.Value(grantKey{}).(*Grant); ok {
		return grant
	}
	return &Grant{}
}
