package network

import (
	"errors"
	"fmt"
	"slices"

	"github.com/siftbus/siftbus/event"
)

// Check reports the first thing that is wrong with the plan.
func (p *Plan) Check() error {
	if len(p.Brokers) == 0 {
		return errors.New("there are no brokers")
	}
	names := map[string]bool{}
	for i, b := range p.Brokers {
		if b.Name == "" || names[b.Name] {
			return fmt.Errorf("broker %d: its name %q is empty or taken", i, b.Name)
		}
		names[b.Name] = true
	}
	var reader event.Reader
	return errors.Join(
		checkEach("broker", p.Brokers, func(b *Broker) error {
			if i := slices.IndexFunc(b.Neighbors, func(name string) bool { return !names[name] }); i >= 0 {
				return fmt.Errorf("there is no broker %q", b.Neighbors[i])
			}
			return b.Policy.Check()
		}),
		checkEach("subscription", p.Subscriptions, func(s *Subscription) error {
			if s.Filter == nil {
				return errors.New("it has no filter")
			}
			return among("broker", p.Brokers, s.Home)
		}),
		checkEach("publisher", p.Publishers, func(c *Publisher) error { return among("broker", p.Brokers, c.Entry) }),
		checkEach("event", p.Events, func(e *Event) error {
			return errors.Join(among("publisher", p.Publishers, e.Publisher), among("subscription", p.Subscriptions, e.Awaits...),
				event.CheckTopic(e.Topic), reader.Read(&e.Event))
		}),
		checkEach("change", p.Changes, func(c *Change) error {
			return errors.Join(among("broker", p.Brokers, c.Brokers...), among("broker", p.Brokers, c.Others...), c.Policy.Check())
		}),
	)
}

func checkEach[T any](what string, list []T, check func(*T) error) error {
	for i := range list {
		if err := check(&list[i]); err != nil {
			return fmt.Errorf("%s %d: %w", what, i, err)
		}
	}
	return nil
}

func among[T any](what string, list []T, places ...int) error {
	for _, i := range places {
		if i < 0 || i >= len(list) {
			return fmt.Errorf("there is no %s %d", what, i)
		}
	}
	return nil
}
