//go:build linux && e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The commands are taken from the page, so that it cannot go stale.
func TestThreeHostsAsTheDocsSay(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	page, err := os.ReadFile("../docs/security.md")
	if err != nil {
		t.Fatal(err)
	}
	var blocks []string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(block[1]))
	}
	initialize, serve, status, sub, pub, token := blocks[0], blocks[1], blocks[2], blocks[3], blocks[4], blocks[5]
	credentials, _, _ := strings.Cut(status, "\n")

	run := func(dir, script string, prefix ...string) *process {
		args := append(prefix, "sh", "-ec", script)
		p := command(t, args[0], args[1:]...)
		p.Dir, p.Env = dir, append(p.Env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
		return p
	}
	shell(t, `ip link add switch type bridge; ip address add 10.0.0.100/24 dev switch; ip link set switch up`)
	own := t.TempDir()
	run(own, initialize).output()
	var brokers []*process
	for _, last := range []string{"2", "1", "3"} {
		ip, dir := "10.0.0."+last, t.TempDir()
		host := newSide(t, "host"+last, ip)
		shell(t, `mkdir "$2/cluster"; cp -r "$1/cluster/$3" "$2/cluster/"`, own, dir, ip)
		b := run(dir, "exec "+strings.ReplaceAll(serve, "10.0.0.1", ip), "ip", "netns", "exec", host.namespace).start()
		b.awaitLine("ready", 1)
		brokers = append(brokers, b)
	}

	if members := run(own, status).output(); strings.Count(members, "direct")+strings.Count(members, "via ") != 2 {
		t.Errorf("status says:\n%s", members)
	}
	subscriber := run(own, credentials+"\nexec "+sub).start()
	subscriber.awaitLine("subscribed", 1)
	run(own, credentials+"\n"+pub).output()
	if got := subscriber.expectExit(0).stdout.String(); !strings.Contains(got, "Oslo") {
		t.Errorf("sub printed %q", got)
	}

	signed := strings.TrimSpace(run(own, token).output())
	for _, without := range []string{"SIFTBUS_TOKEN=", "SIFTBUS_TOKEN=" + signed, "SIFTBUS_CA= SIFTBUS_INSECURE=true"} {
		run(own, credentials+"\nexport "+without+"\n"+pub).start().expectExit(1)
	}
	secret, _ := os.ReadFile(filepath.Join(own, "cluster", "cluster.secret"))
	for _, b := range brokers {
		if log := b.stderr.String(); strings.Contains(log, signed) || strings.Contains(log, strings.TrimSpace(string(secret))) {
			t.Error("a secret was logged")
		}
	}
}
