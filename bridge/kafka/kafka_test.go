package kafka_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/event"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEventsSurviveKafka(t *testing.T) {
	cluster := kafkatest.New(t)
	topic := cluster.Topic(1)
	events := []event.Event{
		{Key: []byte("k"), Body: []byte(`{"a": 1}`), Headers: []event.Header{{Name: "h", Value: []byte("1")}, {Name: "h", Value: []byte{0xff}}}},
		{Key: []byte{}, Body: []byte{}, Raw: true},
		{Raw: true},
		{Body: []byte(`[1]`), Raw: true},
		{Body: []byte(`{"a":`), Raw: true},
	}
	for i := range events {
		events[i].Topic, events[i].Time = topic, time.UnixMilli(time.Now().UnixMilli())
		cluster.Produce(kafka.NewRecord(&events[i]))
	}
	var reader event.Reader
	for i, r := range cluster.Consume(topic, len(events)) {
		var got event.Event
		if kafka.ReadRecord(&got, r, &reader); !reflect.DeepEqual(got, events[i]) {
			t.Errorf("got %#v\nwant %#v", got, events[i])
		}
	}
}

func TestReadRecordMendsNamesAndAllocatesNothing(t *testing.T) {
	var e event.Event
	var reader event.Reader
	r := &kgo.Record{Value: []byte(`{"a": 1}`), Headers: []kgo.RecordHeader{{Key: "a\xffb"}}}
	if kafka.ReadRecord(&e, r, &reader); e.Headers[0].Name != "a\uFFFDb" || reader.Get(event.BodyPath("a")).Int() != 1 {
		t.Errorf("got %+v", e)
	}
	r.Headers[0].Key = "good"
	if n := testing.AllocsPerRun(100, func() { kafka.ReadRecord(&e, r, &reader) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestCheckNamesTheSetting(t *testing.T) {
	one := []string{"kafka:9092"}
	for want, s := range map[string]kafka.Settings{
		"kafka.brokers":     {},
		"kafka.brokers[1]":  {Brokers: []string{"a:1", "b"}},
		"both cert and key": {Brokers: one, TLS: kafka.TLS{Cert: "c"}},
		"user and password": {Brokers: one, SASL: kafka.SASL{Mechanism: "PLAIN"}},
		`"GSSAPI" is not`:   {Brokers: one, SASL: kafka.SASL{Mechanism: "GSSAPI", User: "u", Password: "p"}},
	} {
		if err := s.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEmbeddedKeepsItsRecordsPortAndFolder(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	folder := t.TempDir()
	first, err := kafka.StartEmbedded(folder)
	must(t, err)
	if _, err := kafka.StartEmbedded(folder); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second start on the folder: %v", err)
	}
	settings := first.Settings()
	producer, err := settings.NewClient()
	must(t, err)
	must(t, kafka.EnsureTopic(ctx, producer, "kept", 1, -1))
	must(t, producer.ProduceSync(ctx, &kgo.Record{Topic: "kept", Value: []byte("old"), Timestamp: time.Unix(1, 0)}).FirstErr())
	producer.Close()
	first.Close()

	second, err := kafka.StartEmbedded(folder)
	must(t, err)
	consumer, err := settings.NewClient(kgo.ConsumeTopics("kept"))
	must(t, err)
	if records := consumer.PollFetches(ctx).Records(); len(records) != 1 || string(records[0].Value) != "old" {
		t.Errorf("after a restart the old address gave %v", records)
	}
	consumer.Close()
	second.Close()

	must(t, os.WriteFile(filepath.Join(folder, "format"), []byte("another"), 0o600))
	if _, err := kafka.StartEmbedded(folder); err == nil || !strings.Contains(err.Error(), "format") {
		t.Errorf("a start on another format: %v", err)
	}
}
