package bridge

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/internal/wait"
)

const watchTopicEvery = time.Second

// onTopic runs a rule on its Kafka topic, which it creates if need be. The rule fails if another
// topic takes the name, since its clients would hold on to the old one and carry nothing for ever.
func (b *Bridge) onTopic(ctx context.Context, topic string, l *ledger, run func(context.Context, func()) error, works func()) error {
	var first kmsg.MetadataResponseTopic
	if err := b.awaitKafka(ctx, func(ctx context.Context) (err error) {
		if err = kafka.EnsureTopic(ctx, b.admin, topic, b.config.Kafka.Partitions, b.config.Kafka.Replicas); err == nil {
			first, err = kafka.Describe(ctx, b.admin, topic)
		}
		return err
	}); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer stop()
		return run(ctx, works)
	})
	both.Go(func() error {
		for wait.For(ctx, watchTopicEvery) {
			if now, err := kafka.Describe(ctx, b.admin, topic); err == nil && now.TopicID != first.TopicID {
				err = fmt.Errorf("the Kafka topic %s was deleted and made again: start the bridge again to use the new one", topic)
				l.noteGap(0, err.Error())
				return err
			}
		}
		return nil
	})
	return both.Wait()
}
