package broker

import (
	"errors"
	"fmt"
	"slices"

	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/routing"
)

var (
	reloaded = []string{"strategy", "topics", "tokens", "jwt", "tls"}
	// To go on with the old value of one of these would mislead about who gets in or what is kept.
	neverIgnored = []string{"cluster_secret", "durable", "kafka", "data"}
)

// Reload takes the strategies, tokens and certificates from new settings while events flow, and
// logs which other changes need a restart. If anything is wrong, all the old settings stay.
func (b *Broker) Reload(settings config.Config) error {
	if err := settings.Check(); err != nil {
		return err
	}
	policy, err := settings.Policy()
	if err != nil {
		return err
	}
	if settings.Name == "" {
		settings.Name = b.config.Name
	}
	ignored := slices.DeleteFunc(b.config.Differences(&settings), func(key string) bool { return slices.Contains(reloaded, key) })
	switch i := slices.IndexFunc(ignored, func(key string) bool { return slices.Contains(neverIgnored, key) }); {
	case i >= 0:
		return fmt.Errorf("changing %s needs a restart", ignored[i])
	case (b.config.TLS.Cert == "") != (settings.TLS.Cert == ""):
		return errors.New("turning TLS on or off needs a restart")
	case b.config.AuthenticatesClients() != settings.AuthenticatesClients():
		return errors.New("turning client credentials on or off needs a restart")
	}
	if err := b.reloadSecurity(&settings); err != nil {
		return err
	}
	b.hub.Do(func(n *routing.Node) { n.SetPolicy(policy) })
	if len(ignored) > 0 {
		b.log.Warn("some changed settings take effect only at a restart", "keys", ignored)
	}
	return nil
}

// CheckFiles reports what is wrong with the certificates and keys that settings name.
func CheckFiles(settings config.Config) error { return new(security).reloadSecurity(&settings) }
