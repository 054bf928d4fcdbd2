package durable_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/siftbus/siftbus/bridge/durable"
	"github.com/siftbus/siftbus/bridge/kafkatest"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

func TestAStockClientMixesLiveAndDurableEvents(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Limits.EventSize = 4 << 20 })
	w.start("a")
	conn, err := grpc.NewClient(w.Start("relay").Address(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	service := pb.NewBrokerServiceClient(conn)
	publishing, err := service.Publish(Context(t))
	must(t, err)
	on := func(topic, body string) *pb.Event {
		return &pb.Event{Topic: topic, Key: []byte("key"), Body: &pb.Event_Json{Json: body}}
	}
	huge := make([]byte, 2<<20)
	rand.Read(huge)
	must(t, publishing.Send(&pb.PublishRequest{Events: []*pb.Event{
		on("live", `{}`), {Topic: w.topic, Body: &pb.Event_Raw{Raw: huge}}, on(w.topic, `{"n":1}`), on(w.topic, `{`), on("live", `{`), on(w.topic, `{"n":2}`),
	}}))
	must(t, publishing.Send(&pb.PublishRequest{Ack: pb.Ack_ACK_DURABLE, Events: []*pb.Event{on(w.topic, `{"n":3}`), on("live", `{}`)}}))
	for _, want := range []string{"3: 1 LIMIT 3 BAD_EVENT 4 BAD_EVENT", "1: 1 BAD_REQUEST"} {
		answer, err := publishing.Recv()
		must(t, err)
		got := fmt.Sprint(answer.Accepted, ":")
		for _, r := range answer.Refused {
			got += fmt.Sprintf(" %d %s", r.Index, strings.TrimPrefix(r.Error.Code.String(), "ERROR_CODE_"))
		}
		if got != want {
			t.Errorf("got %v, want %s", answer, want)
		}
	}

	records := w.kafka.Consume(w.topic, 3)
	subscribing, err := service.Subscribe(Context(t))
	must(t, err)
	must(t, subscribing.Send(&pb.SubscribeRequest{Subscribe: []*pb.Subscription{{Id: 7, Topic: w.topic, Filter: "n == 3", Start: "earliest"}}}))
	for confirmed := false; ; {
		response, err := subscribing.Recv()
		must(t, err)
		if len(response.Events) > 0 {
			if e := response.Events[0]; !confirmed || e.GetPartition() != records[2].Partition || e.GetOffset() != 2 || e.Subscriptions[0] != 7 {
				t.Errorf("got %v, confirmed %v, for the record %+v", e, confirmed, records[2])
			}
			break
		}
		confirmed = confirmed || response.Notices[0].Kind == pb.NoticeKind_NOTICE_KIND_SUBSCRIBED && response.Notices[0].Cursor != ""
	}
}

func TestTopicsAreCreatedAndWrittenAsSet(t *testing.T) {
	w := newWorld(t)
	c := Dial(t, w.start("a", func(c *config.Config) {
		c.Durable = append(c.Durable, w.topic+".leader", w.topic+".none")
		c.Kafka.Topics = map[string]durable.TopicSettings{w.topic + ".leader": {Acks: "leader", Partitions: 2}, w.topic + ".none": {Acks: "none", Partitions: 1}}
	}))
	for suffix, partitions := range map[string]int{"": 6, ".leader": 2, ".none": 1} {
		Publish(t, c, w.topic+suffix, 0, 10)
		w.kafka.Consume(w.topic+suffix, 10)
		topics, err := w.admin().ListTopics(Context(t), w.topic+suffix)
		if got := len(topics[w.topic+suffix].Partitions); err != nil || got != partitions {
			t.Errorf("the topic %q has %d partitions, want %d: %v", suffix, got, partitions, err)
		}
	}
}

// Records outlive versions, so the file must never change. Its partitions are those that Kafka's
// Java producer chose among six.
func TestRecordsAreThoseOfOrdinaryKafkaClients(t *testing.T) {
	var golden struct {
		Partitions map[string]int32
		Records    []struct {
			Key, Value *string
			Headers    [][2]string
			Millis     int64
			Raw        bool
		}
	}
	text, err := os.ReadFile("testdata/records.json")
	must(t, errors.Join(err, json.Unmarshal(text, &golden)))
	w := newWorld(t)
	b := w.start("a")
	c := Dial(t, b)
	for key := range golden.Partitions {
		_, err := c.Publish(Context(t), client.Event{Topic: w.topic, Key: []byte(key), Body: []byte(`{}`)})
		must(t, err)
	}
	for _, r := range w.kafka.Consume(w.topic, len(golden.Partitions)) {
		if want := golden.Partitions[string(r.Key)]; r.Partition != want {
			t.Errorf("the key %q is in partition %d, want %d", r.Key, r.Partition, want)
		}
	}

	s, raw := Subscribe(t, c, w.topic, ""), 0
	consumer := w.kafka.Client(kgo.ConsumeTopics(w.topic), kgo.FetchMaxWait(100*time.Millisecond))
	for seen := 0; seen < len(golden.Partitions); {
		seen += consumer.PollFetches(Context(t)).NumRecords()
	}
	orNil := func(text *string) []byte {
		if text == nil {
			return nil
		}
		return []byte(*text)
	}
	for _, g := range golden.Records {
		record := kgo.Record{Topic: w.topic, Key: orNil(g.Key), Value: orNil(g.Value), Timestamp: time.UnixMilli(g.Millis)}
		event := client.Event{Topic: w.topic, Key: record.Key, Body: record.Value, Time: record.Timestamp, Raw: g.Raw}
		for _, h := range g.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: h[0], Value: []byte(h[1])})
			event.Headers = append(event.Headers, client.Header{Name: h[0], Value: []byte(h[1])})
		}
		w.kafka.Produce(new(record))
		_, err := c.Publish(Context(t), event)
		must(t, err)
		for range 2 {
			got, err := s.Next(Context(t))
			if event.ID = got.ID; err != nil || !reflect.DeepEqual(got, event) {
				t.Errorf("got %+v, %v\nwant %+v", got, err, event)
			}
			r := consumer.PollRecords(Context(t), 1).Records()[0]
			if !reflect.DeepEqual([]any{r.Key, r.Value, fmt.Sprint(r.Headers), r.Timestamp}, []any{record.Key, record.Value, fmt.Sprint(record.Headers), record.Timestamp}) {
				t.Errorf("got %+v\nwant %+v", r, record)
			}
			if g.Raw {
				raw++
			}
		}
	}
	if got := metric(t, b, "kafka_raw_records_total"); got != raw {
		t.Errorf("%d records were counted as raw, want %d", got, raw)
	}
}

func run(t *testing.T, input, program string, arguments ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.CommandContext(Context(t), program, arguments...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &complaints)
	}
	return string(output)
}

func needReal(t *testing.T) {
	if !kafkatest.Real() {
		t.Skip("needs real Kafka")
	}
}

func TestKcatReadsWhatWeWriteAndTheReverse(t *testing.T) {
	needReal(t)
	w := newWorld(t)
	c := Dial(t, w.start("a"))
	_, err := c.Publish(Context(t), client.Event{
		Topic: w.topic, Key: []byte("ours"), Body: []byte(`{"n":1}`), Time: time.UnixMilli(1_790_000_000_123), Headers: []client.Header{{Name: "h", Value: []byte("v")}},
	})
	must(t, err)
	if got := run(t, "", "kcat", "-Cqe", "-b", w.kafka.Addresses(), "-t", w.topic, "-f", "%k %s %h %T"); got != `ours {"n":1} h=v 1790000000123` {
		t.Errorf("kcat read %s", got)
	}
	s := Subscribe(t, c, w.topic, `n == 2 && $key == "theirs" && $headers.h == "w"`)
	run(t, "theirs|{\"n\":3,\"k\":3}\ntheirs|{\"n\":2,\"k\":2}\n", "kcat", "-P", "-b", w.kafka.Addresses(), "-t", w.topic, "-K|", "-H", "h=w")
	expect(t, s, []int{2})
}

func TestKeysGoWhereJavasProducerPutsThem(t *testing.T) {
	needReal(t)
	w := newWorld(t)
	w.publish(Dial(t, w.start("a")), 0, keys)
	var input strings.Builder
	for n := range keys {
		fmt.Fprintf(&input, "key-%d\tjava\n", n)
	}
	run(t, input.String(), "../../scripts/kafka.sh", "tool", "org.apache.kafka.tools.ConsoleProducer",
		"--bootstrap-server", w.kafka.Addresses(), "--topic", w.topic, "--reader-property", "parse.key=true")
	partitions := map[string]int32{}
	for _, r := range w.kafka.Consume(w.topic, 2*keys) {
		if other, seen := partitions[string(r.Key)]; seen && other != r.Partition {
			t.Errorf("%s is in partitions %d and %d", r.Key, other, r.Partition)
		}
		partitions[string(r.Key)] = r.Partition
	}
}

func TestASecuredClusterWorks(t *testing.T) {
	t.Parallel()
	w := worldOn(t, kafkatest.Secure(t))
	for i, mechanism := range kafkatest.Mechanisms {
		w.kafka.Settings.SASL.Mechanism = mechanism
		c := Dial(t, w.start(mechanism))
		w.publish(c, i*10, i*10+10)
		expect(t, Subscribe(t, c, w.topic, "", earliest), span(0, i*10+10, 1))
	}
	w.kafka.Settings.SASL.Password = "not-the-password"
	_, err := Dial(t, w.start("wrong")).Publish(Context(t), keyed(w.topic, 0, 1))
	if !errors.Is(err, client.ErrUnavailable) || strings.Contains(err.Error(), "not-the-password") {
		t.Errorf("with a wrong password: %v", err)
	}
}
