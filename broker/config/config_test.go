package config_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"

	"github.com/siftbus/siftbus/broker/config"
)

func load(t *testing.T, text string) (config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "b.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path, func(*config.Config) {})
}

const secret = "0123456789-a-secret-of-forty-characters-"

func TestWrongSettingIsReportedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: a\nlisen: x\n":                             `b.yaml:2: unknown field "lisen"`,
		"name: a\nname: b\n":                              "b.yaml:2: ",
		"name: a\n---\nzone: b\n":                         "b.yaml:3: a second document",
		"# about\r\n\r\nstrategy: floding\r\n":            `b.yaml:3: strategy: unknown strategy "floding"`,
		"join: 127.0.0.1:7401\n":                          "b.yaml:1: expected a list",
		"join:\n  - 127.0.0.1:1\n  - host\n":              "b.yaml:3: join[1]: ",
		"limits:\n  queue: lots\n":                        `b.yaml:2: "lots" is not a size`,
		"limits:\n  connections: many\n":                  "b.yaml:2: expected a whole number",
		"limits:\n  event_size: 1GiB\n":                   "b.yaml:2: limits.event_size: 1GiB is not between 2B and 16MiB",
		"timing:\n  drain: 10\n":                          `b.yaml:2: "10" is not a duration`,
		"zone: x\nlisten: 0.0.0.0:7400\n":                 "b.yaml:2: listen: 0.0.0.0:7400 can be reached from other hosts",
		"cluster_secret: *" + secret:                      "b.yaml:1: could not find alias",
		"cluster_secret: |" + secret:                      "b.yaml:1: invalid header",
		"cluster_secret: [" + secret + "]":                "b.yaml:1: expected one value",
		"tokens: [{name: a, " + secret + "}]":             "b.yaml:1: unknown field",
		"tokens:\n  - filter: ! internal\n":               "b.yaml:2: a value that begins with ! needs quotes",
		"tokens:\n  - filter: !internal\n":                "b.yaml:2: a value that begins with ! needs quotes",
		"zone: -a":                                        `b.yaml:1: zone: "-a" is not a name`,
		"durable: [" + strings.Repeat("a,", 10_001) + "]": "b.yaml:1: durable: 10001 topics are over the limit",
		fmt.Sprintf("cluster_secret: %s\ntokens: [{name: a, sha256: %x}]", secret, sha256.Sum256([]byte(secret))): "b.yaml:1: cluster_secret: it must differ",
		"cluster_secret: short\n":                     "b.yaml:1: cluster_secret: it must be at least 32",
		"cluster_secret: " + secret + "\n\tzone: [\n": "b.yaml:2: ",
		"topics:\n  - {topic: a, strategy: flooding}\n  - {topic: b, strategy: filtering, slice_by: x}\n": "b.yaml:3: topics[1]: the filtering strategy does not slice",
		"topics:\n  - {topic: a, strategy: rendezvous, slice_by: x, range: [2, 1]}\n":                     "b.yaml:2: topics[0]: range must be",
		"tokens:\n  - name: a\n    token: " + secret + "\n    filter: a = 1\n":                            "b.yaml:2: tokens[0]: filter: ",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%.200q: got %v, want %s", text, err, want)
		}
	}
}

func TestFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	const text = "---\n# a broker\nname: b\nlimits:\n  queue: 8 MiB # less\ntiming:\n  drain: 3s\n"
	want := config.Default()
	want.Name, want.Limits.Queue, want.Timing.Drain = "b", 8<<20, config.Duration(3*time.Second)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), utf16, strings.TrimSpace(text)} {
		if got, err := load(t, saved); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", saved, got, err)
		}
	}
	for _, empty := range []string{"", "# nothing yet\n", "limits:\n"} {
		if got, err := load(t, empty); err != nil || !reflect.DeepEqual(got, config.Default()) {
			t.Errorf("%q: got %+v, %v", empty, got, err)
		}
	}
}

func TestSecretsAreHiddenWhenPrinted(t *testing.T) {
	c, err := load(t, fmt.Sprintf("cluster_secret: %s1\njwt: {secret: %[1]s2}\ntokens: [{name: a, token: %[1]s3}]\n", secret))
	if err != nil || string(c.Tokens[0].Token) != secret+"3" {
		t.Fatal(err)
	}
	marshalled, err := yaml.Marshal(c)
	if printed := fmt.Sprintf("%v %+[1]v %#[1]v %s", c, marshalled); err != nil || strings.Contains(printed, secret) {
		t.Errorf("got %s, %v", printed, err)
	}
}

func TestSecretIsReadInEveryFormOfText(t *testing.T) {
	for _, form := range []string{"%s", `"%s"`, "!!str %s", "&anchor %s", ">-\n  %s\n", "|\n  %s\n"} {
		if c, err := load(t, "cluster_secret: "+fmt.Sprintf(form, secret)); err != nil || c.ClusterSecret != secret {
			t.Errorf("%q: got %q, %v", form, string(c.ClusterSecret), err)
		}
	}
}

func TestPrintedSettingsDoNotDifferFromThoseInForce(t *testing.T) {
	inForce := config.Default()
	text, err := yaml.Marshal(inForce)
	if err != nil {
		t.Fatal(err)
	}
	printed, err := load(t, string(text))
	if keys := inForce.Differences(&printed); err != nil || len(keys) > 0 {
		t.Errorf("differences in %v, error %v", keys, err)
	}
	printed.Kafka.Groups.Attempts++
	printed.Durable = []string{"orders"}
	if keys := inForce.Differences(&printed); !reflect.DeepEqual(keys, []string{"durable", "kafka"}) {
		t.Errorf("differences in %v, want durable and kafka", keys)
	}
}
