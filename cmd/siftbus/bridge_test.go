package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge"
	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/internal/pki"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

// startBridge returns once the process has said that it is ready.
func startBridge(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := siftbusCommand(t, append([]string{"bridge"}, args...)...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	logged := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	t.Cleanup(func() {
		if _, _ = cmd.Process.Kill(), cmd.Wait(); t.Failed() {
			t.Log(logged())
		}
	})
	brokertest.Eventually(t, "the bridge is ready", func() bool { return strings.Contains(logged(), "ready") })
	return cmd
}

func stopBridge(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	_ = cmd.Process.Signal(syscall.SIGTERM)
	if err := cmd.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
}

func writeBridgeFile(t *testing.T, folder, name, format string, args ...any) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBridgeThatIsKilledLosesNothingAndRepeatsUnderTheSameID(t *testing.T) {
	t.Parallel()
	const count = 1000
	k, b := kafkatest.New(t), brokertest.New(t).Start("a")
	topic, session := k.Topic(3), "1s"
	if kafkatest.Real() {
		session = "6s"
	}
	produce := func(first, end int) {
		var records []*kgo.Record
		for n := first; n < end; n++ {
			records = append(records, &kgo.Record{Topic: topic, Key: fmt.Append(nil, n), Value: brokertest.Numbered("", n).Body})
		}
		k.Produce(records...)
	}
	s := brokertest.Subscribe(t, brokertest.Dial(t, b), "in", "")
	ids := map[string]string{}
	receive := func(distinct int) {
		for len(ids) < distinct {
			e, err := s.Next(brokertest.Context(t))
			if err != nil {
				t.Fatalf("after %d events: %v", len(ids), err)
			}
			if id, repeat := ids[string(e.Body)]; repeat && id != e.ID.String() {
				t.Fatalf("%s came as %s, and again as %s", e.Body, id, e.ID)
			}
			ids[string(e.Body)] = e.ID.String()
		}
	}
	args := []string{
		"--config", writeBridgeFile(t, t.TempDir(), "bridge.yaml", "kafka: {session_timeout: %s}", session),
		"--server", b.Address(), "--kafka", k.Addresses(), "--import", topic + ":in", "--group", topic,
	}

	first := startBridge(t, args...)
	produce(0, count*3/4)
	receive(count / 2)
	_ = first.Process.Kill()
	produce(count*3/4, count)
	second := startBridge(t, args...)
	receive(count)
	brokertest.Eventually(t, "everything is committed", func() bool { return k.Committed(topic) == count })
	stopBridge(t, second)
}

func TestBridgeTakesTLSAndATokenFromItsFile(t *testing.T) {
	t.Parallel()
	const token = "a-token-of-some-length"
	folder, k := t.TempDir(), kafkatest.New(t)
	authority, _ := pki.NewAuthority("test")
	pair, err := authority.Issue("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	ca := writeBridgeFile(t, folder, "ca.pem", "%s", authority.Cert)
	b := brokertest.New(t).Start("a", func(c *config.Config) {
		c.TLS = config.TLS{CA: ca, Cert: writeBridgeFile(t, folder, "cert.pem", "%s", pair.Cert), Key: writeBridgeFile(t, folder, "key.pem", "%s", pair.Key)}
		c.Tokens = []config.Token{{Name: "bridge", Token: token, Claims: auth.Claims{Publish: []string{"out"}, Subscribe: []string{"out"}}}}
	})
	topic := k.Topic(1)
	writeBridgeFile(t, folder, "token", token)
	file := writeBridgeFile(t, folder, "bridge.yaml", "{server: [%q], ca: ca.pem, token: '@token', kafka: {brokers: [%q]}}", b.Address(), k.Settings.Brokers[0])
	daemon := startBridge(t, "--config", file, "--export", "out:"+topic, "--filter", "n > 1")

	pub := siftbusCommand(t, "pub", "out", "--server", b.Address(), "--ca", ca, "--token", token)
	pub.Stdin = strings.NewReader(`{"n": 1} {"n": 2}`)
	if output, err := pub.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	stopBridge(t, daemon)
	if records := k.Consume(topic, 1); len(records) != 1 || string(records[0].Value) != `{"n": 2}` {
		t.Errorf("got %d records, the first %s", len(records), records[0].Value)
	}
}

func TestBridgeRefusesWrongSettings(t *testing.T) {
	t.Parallel()
	file := func(rules string) string {
		return "--config " + writeBridgeFile(t, t.TempDir(), "b.yaml", "kafka: {brokers: ['127.0.0.1:1']}\n%s", rules)
	}
	for _, c := range []struct {
		args, says string
		status     int
	}{
		{"--import a:b", "kafka.brokers", exitUsage},
		{"--kafka 127.0.0.1:1", "at least one import or export", exitUsage},
		{"--kafka 127.0.0.1:1 --import a:b.*", "imports[0].to", exitUsage},
		{"--kafka 127.0.0.1:1 --export a.>", "not a Kafka topic", exitUsage},
		{"--kafka 127.0.0.1:1 --export a:b --filter x=1", "bad filter", exitUsage},
		{"--kafka 127.0.0.1:1 --import a:b --import a:b", "an earlier rule", exitUsage},
		{"--kafka 127.0.0.1:1 --import a:b --from now", "earliest or latest", exitUsage},
		{file("exports:\n- from: a\n  filter: x = 1"), "b.yaml:4", exitUsage},
		{file("imports:\n- form: a"), "form", exitFailed},
	} {
		output, err := siftbusCommand(t, strings.Fields("bridge "+c.args)...).CombinedOutput()
		if exitStatus(err) != c.status || !strings.Contains(string(output), c.says) || strings.Contains(string(output), "ready") {
			t.Errorf("%s: %v: %s", c.args, err, output)
		}
	}
}

func TestExampleBridgesLoad(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bridge.yaml", "bridge-secure.yaml"} {
		f := bridgeFile{Config: bridge.Default()}
		_, err := yamlfile.Load(filepath.Join("../../configs", name), &f)
		if err == nil {
			err = f.Check()
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
