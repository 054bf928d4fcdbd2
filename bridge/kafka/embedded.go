package kafka

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"
)

// embeddedFormat changes whenever a new kfake cannot read the files of the last.
const embeddedFormat = "siftbus embedded kafka 1"

// Embedded is a stand-in for Kafka inside this process, for trying things out. It listens on
// loopback, syncs every write, and keeps every record for ever.
type Embedded struct {
	cluster *kfake.Cluster
	lock    *flock.Flock
}

// StartEmbedded starts on a folder, which it creates if need be and keeps to itself until Close.
// It listens where it last did, if that port is free.
func StartEmbedded(folder string) (*Embedded, error) {
	e := &Embedded{lock: flock.New(filepath.Join(folder, "lock"))}
	if err := e.start(folder); err != nil {
		e.Close()
		return nil, fmt.Errorf("embedded Kafka in %s: %w", folder, err)
	}
	return e, nil
}

func (e *Embedded) start(folder string) (err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if locked, err := e.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another process is using the folder")
	}
	if err := checkFormat(filepath.Join(folder, "format")); err != nil {
		return err
	}
	portFile := filepath.Join(folder, "port")
	e.cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.DataDir(filepath.Join(folder, "log")),
		kfake.SyncWrites(),
		kfake.DefaultNumPartitions(DefaultPartitions),
		// Once kfake has trimmed a log, it numbers the records from 0 again at its next start.
		kfake.BrokerConfigs(map[string]string{"log.retention.ms": "-1", "log.retention.bytes": "-1"}),
		kfake.ListenFn(func(network, anyPort string) (net.Listener, error) {
			if last, err := os.ReadFile(portFile); err == nil {
				if l, err := net.Listen(network, net.JoinHostPort("127.0.0.1", strings.TrimSpace(string(last)))); err == nil {
					return l, nil
				}
			}
			return net.Listen(network, anyPort)
		}),
	)
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(e.Address())
	return os.WriteFile(portFile, []byte(port+"\n"), 0o600)
}

func checkFormat(path string) error {
	found, err := os.ReadFile(path)
	switch format := strings.TrimSpace(string(found)); {
	case errors.Is(err, fs.ErrNotExist), err == nil && format == "":
		return os.WriteFile(path, []byte(embeddedFormat+"\n"), 0o600)
	case err == nil && format != embeddedFormat:
		return fmt.Errorf("the folder's format is %q, and this version reads only %q", format, embeddedFormat)
	}
	return err
}

// Address is the HOST:PORT that any Kafka client can connect to.
func (e *Embedded) Address() string { return e.cluster.ListenAddrs()[0] }

// Settings reach this cluster.
func (e *Embedded) Settings() Settings { return Settings{Brokers: []string{e.Address()}} }

// Close stops the cluster and frees its folder.
func (e *Embedded) Close() {
	if e.cluster != nil {
		e.cluster.Close()
	}
	_ = e.lock.Unlock() // the lock ends with the process in any case
}
