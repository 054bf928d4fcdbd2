package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/siftbus/siftbus/bridge"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

func init() { register(bridgeCommand) }

// bridgeFile is a bridge's settings, and the keys that stand for the flags of a broker's client.
type bridgeFile struct {
	bridge.Config `yaml:",inline"`

	Server   []string        `yaml:"server"`
	Token    yamlfile.Secret `yaml:"token"`
	TLS      bool            `yaml:"tls"`
	CA       string          `yaml:"ca"`
	Insecure bool            `yaml:"insecure"`
}

type bridgeDaemon struct {
	path                 string
	name, cluster, http  string
	kafka                []string
	imports, exports     []string
	filter, start, group string
	connection           connection
	logging              logging
}

func bridgeCommand() *cobra.Command {
	var d bridgeDaemon
	cmd := &cobra.Command{
		Use:   "bridge",
		Short: "Import Kafka topics, and export events to Kafka",
		Long: `Import Kafka topics into the overlay, and export its events to Kafka. It logs the word
"ready" once every rule works.

Bridges with the same import share its partitions. SIGTERM or Ctrl-C finishes what is
in hand; a second one stops it at once. TLS and SASL toward Kafka are set in the file.`,
		Example: `  siftbus bridge --kafka 127.0.0.1:9092 --import readings:air
  siftbus bridge --kafka 127.0.0.1:9092 --export air:alerts --filter 'pm25 > 150'
  siftbus bridge --config configs/bridge.yaml`,
		Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return d.run(cmd.Context(), cmd.Flags()) },
	}
	flags, defaults := cmd.Flags(), bridge.Default()
	flags.SortFlags = false
	flags.StringVar(&d.path, "config", "", "read settings and rules from this YAML `FILE`")
	flags.StringSliceVar(&d.kafka, "kafka", nil, "Kafka's nodes, as `ADDR,...`")
	flags.StringArrayVar(&d.imports, "import", nil, "publish the records of a Kafka topic, as `KAFKA_TOPIC:TOPIC`; may be repeated")
	flags.StringArrayVar(&d.exports, "export", nil, "store the events of a topic or pattern, as `TOPIC:KAFKA_TOPIC`; may be repeated")
	flags.StringVar(&d.filter, "filter", "", "export only what matches this `FILTER`; with no --export, import only that")
	flags.StringVar(&d.start, "from", "", "where a new import starts: `earliest|latest` (default earliest)")
	flags.StringVar(&d.group, "group", "", "the import's consumer group `NAME` (default: made of the rule)")
	flags.StringVar(&d.name, "name", defaults.Name, "this bridge's `NAME` in Kafka's tools")
	flags.StringVar(&d.cluster, "cluster", defaults.Cluster, "the overlay's `NAME`; two overlays on one Kafka need different ones")
	flags.StringVar(&d.http, "http", "", "`ADDR` for /metrics, /healthz and /readyz (default: none)")
	d.connection.addFlags(flags)
	flags.Lookup("insecure").Usage += ", and --http beyond loopback"
	d.logging.addFlags(cmd)
	return cmd
}

func (d *bridgeDaemon) run(ctx context.Context, flags *pflag.FlagSet) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	settings, err := d.load(flags)
	if err != nil {
		return err
	}
	if _, err := d.connection.options(); err != nil {
		return err
	}
	if settings.HTTP != "" && !config.IsLoopback(settings.HTTP) && !d.connection.insecure {
		return usagef("http: %s can be reached from other hosts, and a bridge's metrics have neither TLS nor a token: "+
			"listen on loopback, or on a network that you trust, give --insecure", settings.HTTP)
	}
	log := d.logging.logger()
	b, err := bridge.New(settings, d.connection.dial, log)
	if err == nil {
		err = b.Run(ctx, func() { d.logging.ready("name", settings.Name, "http", b.HTTPAddress()) })
	}
	if err != nil {
		return failedToStart(err)
	}
	log.Info("stopped")
	return nil
}

// load reads the file, and sets over it the flags that were given.
func (d *bridgeDaemon) load(flags *pflag.FlagSet) (_ bridge.Config, err error) {
	f := bridgeFile{Config: bridge.Default(), Server: d.connection.addresses()}
	var file *yamlfile.File
	if d.path != "" {
		if file, err = yamlfile.Load(d.path, &f); err != nil {
			return f.Config, err
		}
		file.Resolve(append(f.Kafka.Paths(), &f.CA)...)
		if path, isFile := strings.CutPrefix(string(f.Token), "@"); isFile {
			file.Resolve(&path)
			f.Token = yamlfile.Secret("@" + path)
		}
	}
	fromFile := f.Check()
	c := &d.connection
	fromFlags := d.connection
	*c = connection{servers: strings.Join(f.Server, ","), token: string(f.Token), ca: f.CA, tls: f.TLS, insecure: f.Insecure}
	setIfGiven(flags, "server", &c.servers, fromFlags.servers)
	setIfGiven(flags, "token", &c.token, fromFlags.token)
	setIfGiven(flags, "tls", &c.tls, fromFlags.tls)
	setIfGiven(flags, "ca", &c.ca, fromFlags.ca)
	setIfGiven(flags, "insecure", &c.insecure, fromFlags.insecure)
	setIfGiven(flags, "name", &f.Name, d.name)
	setIfGiven(flags, "cluster", &f.Cluster, d.cluster)
	setIfGiven(flags, "http", &f.HTTP, d.http)
	setIfGiven(flags, "kafka", &f.Kafka.Brokers, d.kafka)
	if err := d.setRules(&f.Config); err != nil {
		return f.Config, err
	}
	switch err := f.Check(); {
	case err == nil:
		return f.Config, nil
	case file == nil || fromFile == nil || err.Error() != fromFile.Error():
		return f.Config, usagef("%w\nSee 'siftbus bridge --help'.", err)
	default:
		if _, refused := errors.AsType[*filter.Error](err); refused {
			return f.Config, usage(file.Locate(err))
		}
		return f.Config, file.Locate(err)
	}
}

// setRules puts the rules of the flags, if there are any, in place of the file's.
func (d *bridgeDaemon) setRules(c *bridge.Config) error {
	switch noImports := len(d.imports) == 0; {
	case noImports && d.start+d.group != "":
		return usagef("--from and --group need --import")
	case noImports && len(d.exports) == 0 && d.filter != "":
		return usagef("--filter needs --export or --import")
	case noImports && len(d.exports) == 0:
		return nil
	}
	condition, err := readFilter(d.filter)
	if err != nil {
		return err
	}
	c.Imports, c.Exports = nil, nil
	for _, rule := range d.exports {
		from, to, _ := strings.Cut(rule, ":")
		c.Exports = append(c.Exports, bridge.Export{From: from, To: to, Filter: condition.Text()})
	}
	for _, rule := range d.imports {
		from, to, _ := strings.Cut(rule, ":")
		r := bridge.Import{From: from, To: to, Start: d.start, Group: d.group}
		if len(d.exports) == 0 {
			r.Filter = condition.Text()
		}
		c.Imports = append(c.Imports, r)
	}
	return nil
}
