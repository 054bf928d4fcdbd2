package durable_test

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/broker"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

// TestMain is also the processes that tests kill. They end with their standard input.
func TestMain(m *testing.M) {
	ctx, check := context.Background(), func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "broker":
		settings, err := config.Load(args[1], func(*config.Config) {})
		check(err)
		b, err := broker.Start(ctx, settings, slog.New(slog.DiscardHandler))
		check(err)
		fmt.Println(b.Address())
	case len(args) == 4 && args[0] == "member":
		c, err := client.Dial(ctx, args[1])
		check(err)
		s, err := c.Subscribe(ctx, args[2], "", client.Group(args[3]), earliest)
		check(err)
		go func() {
			check(s.Consume(ctx, func(_ context.Context, e client.Event) error {
				_, err := fmt.Println(number(e.Body))
				return err
			}))
		}()
	default:
		if !kafkatest.Real() {
			check(flag.Set("test.parallel", "12")) // they mostly wait, and the flag still wins
		}
		os.Exit(m.Run())
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// spawn returns the lines of a process, and what sends it SIGKILL.
func spawn(t *testing.T, args ...string) (lines *bufio.Scanner, kill func()) {
	command := exec.CommandContext(Context(t), os.Args[0], args...)
	command.Stderr = os.Stderr
	_, err := command.StdinPipe()
	must(t, err)
	output, err := command.StdoutPipe()
	must(t, errors.Join(err, command.Start()))
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	return bufio.NewScanner(output), func() { must(t, command.Process.Kill()); _, _ = command.Process.Wait() }
}

func spawnBroker(t *testing.T, settings config.Config) (address string, kill func()) {
	path := filepath.Join(t.TempDir(), "broker.yaml")
	text, err := yaml.Marshal(settings)
	must(t, errors.Join(err, os.WriteFile(path, text, 0o600)))
	lines, kill := spawn(t, "broker", path)
	if !lines.Scan() {
		t.Fatal("the broker did not start")
	}
	return lines.Text(), kill
}

func dialAddresses(t *testing.T, addresses ...string) *client.Client {
	c, err := client.Dial(Context(t), strings.Join(addresses, ","), client.WithWindow(16<<10))
	must(t, err)
	t.Cleanup(c.Abort)
	return c
}

// publishThrough publishes with a fault halfway, and returns the events that were acknowledged.
func (w *world) publishThrough(c *client.Client, count int, fault func()) []int {
	var acknowledged tally
	for n := range count {
		must(w.t, c.PublishAsync(Context(w.t), keyed(w.topic, n, 1), func(_ client.Receipt, err error) {
			if err == nil {
				acknowledged.add("", n)
			}
		}))
		if n == count/2 {
			fault()
		}
	}
	must(w.t, c.Flush(Context(w.t)))
	return acknowledged.all()
}

func contains(t *testing.T, who string, got, acknowledged []int) {
	t.Helper()
	got = distinct(got)
	for _, n := range acknowledged {
		if _, found := slices.BinarySearch(got, n); !found {
			t.Fatalf("%s lacks event %d, which was acknowledged", who, n)
		}
	}
}

// watch has a subscriber and a member of the group tally what they get. A gap is tallied as -1.
func (w *world) watch(c *client.Client) (plain, group *tally) {
	plain, group = &tally{}, &tally{}
	Subscribe(w.t, c, w.topic, "", client.Handler(func(e client.Event, err error) {
		if err == nil || errors.Is(err, client.ErrGap) {
			plain.add("", number(e.Body))
		}
	}))
	w.work(c, "", group.as(""))
	return plain, group
}

func (w *world) checkNothingLost(acknowledged []int, plain, group *tally) {
	stored := w.stored()
	contains(w.t, "Kafka", stored, acknowledged)
	Eventually(w.t, "the subscriber has every record", func() bool { return len(plain.all()) >= len(stored) })
	same(w.t, plain.all(), stored)
	group.await(w.t, distinct(stored))
}

func TestNothingIsLostWhenABrokerIsKilled(t *testing.T) {
	w := newWorld(t)
	survivor := w.start("survivor")
	victim, kill := spawnBroker(t, w.Config("victim", w.withKafka, briefSessions))
	c := dialAddresses(t, victim, survivor.Address())
	plain, group := w.watch(c)
	acknowledged := w.publishThrough(c, 3000, kill)
	same(t, acknowledged, span(0, 3000, 1))
	w.checkNothingLost(acknowledged, plain, group)
}

func TestNothingIsLostWhenAMemberIsKilled(t *testing.T) {
	w := newWorld(t)
	b := w.start("a")
	c := Dial(t, b)
	w.publish(c, 0, 5000)
	var handled tally
	lines, kill := spawn(t, "member", b.Address(), w.topic, w.group)
	for lines.Scan() {
		n, err := strconv.Atoi(lines.Text())
		must(t, err)
		if handled.add("killed", n); handled.of("killed") == 1000 {
			kill()
		}
	}
	w.work(c, "", handled.as("heir"))
	handled.await(t, span(0, 5000, 1))
	if handled.of("heir") == 0 || handled.of("heir") == 5000 {
		t.Errorf("the heir handled %d", handled.of("heir"))
	}
}

func TestTheEmbeddedKafkaSurvivesAKill(t *testing.T) {
	t.Parallel()
	w := worldOn(t, nil)
	settings := w.Config("a", func(c *config.Config) {
		c.Kafka.Brokers, c.Durable, c.Data = []string{config.EmbeddedKafka}, []string{w.topic}, t.TempDir()
	})
	address, kill := spawnBroker(t, settings)
	c := dialAddresses(t, address)
	w.publish(c, 0, 500)
	s, member := Subscribe(t, c, w.topic, "", earliest), Subscribe(t, c, w.topic, "n < 3", earliest, client.Group(w.group))
	got := read(t, s, 200)
	saved := s.Cursor()
	for range 3 {
		e, err := member.Next(Context(t))
		must(t, err)
		member.Ack(e)
	}
	must(t, member.Leave(Context(t)))
	kill()

	address, _ = spawnBroker(t, settings)
	c = dialAddresses(t, address)
	w.publish(c, 500, 510)
	same(t, append(got, read(t, Subscribe(t, c, w.topic, "", client.Resume(saved)), 310)...), span(0, 510, 1))
	expect(t, Subscribe(t, c, w.topic, "n < 3 || n >= 500", earliest, client.Group(w.group)), span(500, 510, 1))
}

func TestNothingIsLostWhenKafkasLeaderIsKilled(t *testing.T) {
	needReal(t)
	w := worldOn(t, kafkatest.Alone(t))
	if w.kafka.Nodes() < 3 {
		t.Skip("needs three nodes")
	}
	b := w.start("a", func(c *config.Config) { c.Kafka.Replicas = 3 })
	plain, group := w.watch(Dial(t, b))
	leader := w.kafka.Leader(w.topic, 0)
	acknowledged := w.publishThrough(dialAddresses(t, b.Address()), 4000, func() { w.kafka.Kill(leader) })
	if !slices.Contains(acknowledged, 3999) {
		t.Errorf("publishing has not resumed: %d events were acknowledged", len(acknowledged))
	}
	w.checkNothingLost(acknowledged, plain, group)
}

func TestWhenKafkaIsDownLiveTopicsGoOnAndAllResumes(t *testing.T) {
	if !kafkatest.Real() {
		t.Parallel()
	}
	w := worldOn(t, kafkatest.Alone(t))
	c := Dial(t, w.start("a"))
	plain, group := w.watch(c)
	s := Subscribe(t, c, w.topic, "n == 100")
	w.publish(c, 0, 100)
	w.awaitCommitted(100)

	w.kafka.Stop()
	if _, err := c.Publish(Context(t), keyed(w.topic, 0, 1)); !errors.Is(err, client.ErrUnavailable) || !strings.Contains(err.Error(), "Kafka") {
		t.Errorf("publishing: %v", err)
	}
	_ = AwaitNotice(t, s, client.Unreachable)
	refused(t, c, client.ErrUnavailable, w.topic, "")
	late := Dial(t, w.start("started-meanwhile"))
	wildcard := Subscribe(t, late, ">", "n in [1000, 101]")
	_ = AwaitNotice(t, wildcard, client.Unreachable)
	Publish(t, c, "live", 1000, 1001)
	expect(t, wildcard, []int{1000})

	w.kafka.Start()
	_ = AwaitNotice(t, s, client.CaughtUp)
	_ = AwaitNotice(t, wildcard, client.Gap)
	w.publish(c, 100, 200)
	expect(t, s, []int{100})
	expect(t, wildcard, []int{101})
	w.checkNothingLost(span(0, 200, 1), plain, group)
}
