// Package config holds a broker's settings: their defaults, their checks, and the YAML file.
package config

import (
	"time"

	"github.com/siftbus/siftbus/bridge/durable"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/routing"
)

// Size is bytes, and Duration a time, as the file writes them.
type (
	Size     = yamlfile.Size
	Duration = yamlfile.Duration
)

// Load returns the defaults, changed by a file if the path is not empty, and then by override.
// What is wrong in the file is reported with its line.
func Load(path string, override func(*Config)) (Config, error) {
	c := Default()
	var file *yamlfile.File
	if path != "" {
		var err error
		if file, err = yamlfile.Load(path, &c); err != nil {
			return c, err
		}
		file.Resolve(&c.TLS.Cert, &c.TLS.Key, &c.TLS.CA, &c.JWT.PublicKey, &c.Data)
		file.Resolve(c.Kafka.Paths()...)
	}
	fromFile := c.Check()
	override(&c)
	err := c.Check()
	if err != nil && fromFile != nil && err.Error() == fromFile.Error() {
		err = file.Locate(err)
	}
	return c, err
}

// Config is all of a broker's settings. Start from Default.
type Config struct {
	// Name must be unique in the overlay. If empty, it is the host's name and the listening port.
	Name string `yaml:"name"`
	// Zone groups brokers that are close together. Few links run between zones.
	Zone string `yaml:"zone"`
	// Cluster keeps overlays apart: a broker joins only those with the same one.
	Cluster string `yaml:"cluster"`

	Listen string `yaml:"listen"` // gRPC, for clients and other brokers
	Gossip string `yaml:"gossip"` // TCP and UDP
	HTTP   string `yaml:"http"`   // empty for none
	// PublicHost is where other brokers reach this one, if not at the address that it listens on.
	PublicHost string `yaml:"public_host"`

	// Join lists the gossip addresses of some other brokers.
	Join []string `yaml:"join"`
	// Neighbors names the brokers to link to, in place of automatic links.
	Neighbors []string `yaml:"neighbors"`
	// LinkCosts replaces the cost of the link to a named broker: 1 in a zone, 10 between zones.
	LinkCosts map[string]uint32 `yaml:"link_costs"`

	// Strategy is for the topics that no entry of Topics matches.
	Strategy string      `yaml:"strategy"`
	Topics   []TopicRule `yaml:"topics"`

	Limits Limits `yaml:"limits"`
	Timing Timing `yaml:"timing"`

	Security `yaml:",inline"`
	Web      `yaml:",inline"`

	Durability `yaml:",inline"`
}

// Limits bounds every size and count. Past one, the answer is an error that names it.
type Limits struct {
	EventSize     Size `yaml:"event_size"`
	EventDepth    int  `yaml:"event_depth"`
	Subscriptions int  `yaml:"subscriptions"`
	Connections   int  `yaml:"connections"`
	// Queue is for one connection or one unreachable broker. A larger one rides out longer
	// bursts and partitions.
	Queue Size `yaml:"queue"`
	// TotalQueue is for all of them: three quarters for subscribers, a quarter for brokers.
	TotalQueue Size `yaml:"total_queue"`
	// FiltersPerPeer is how many filters one broker is sent before further ones are widened.
	// More cost that broker memory, and fewer cost needless events.
	FiltersPerPeer int `yaml:"filters_per_peer"`
}

// Timing holds the waits that an operator may want to change.
type Timing struct {
	// Settle is how long a broker that has joined nobody waits before it takes clients. If it has
	// been restarted, that is when the others find it again.
	Settle Duration `yaml:"settle"`
	// Drain bounds a shutdown.
	Drain Duration `yaml:"drain"`
	// Forget is how long events are kept for a broker that is unreachable.
	Forget Duration `yaml:"forget"`
	// Idle is how long an advertisement outlasts its last use.
	Idle Duration `yaml:"idle"`
}

// DefaultListen is where a broker listens, and a client connects, unless told otherwise.
const DefaultListen = "127.0.0.1:7400"

// Default returns the settings of a broker that is given none.
func Default() Config {
	return Config{
		Cluster:    "siftbus",
		Listen:     DefaultListen,
		Gossip:     "127.0.0.1:7401",
		HTTP:       "127.0.0.1:7402",
		Strategy:   routing.Advertisement,
		Web:        Web{Heartbeat: Duration(10 * time.Second)}, // well within the idle limits of common proxies
		Durability: Durability{Kafka: durable.Defaults()},
		Limits: Limits{
			EventSize:      1 << 20,
			EventDepth:     event.DefaultMaxDepth,
			Subscriptions:  2_000_000,
			Connections:    65_536,
			Queue:          routing.DefaultPeerQueue,
			TotalQueue:     4 * routing.DefaultTotalQueue,
			FiltersPerPeer: routing.DefaultFilterBudget,
		},
		Timing: Timing{
			Settle: Duration(500 * time.Millisecond),
			Drain:  Duration(10 * time.Second),
			Forget: Duration(routing.DefaultForgetAfter),
			Idle:   Duration(routing.DefaultIdleAfter),
		},
	}
}
