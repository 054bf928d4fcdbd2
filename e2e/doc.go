// Package e2e tests real processes of the siftbus binary, on Linux.
//
//	go test -tags e2e ./e2e                 crashes, freezes, restarts, reloads and a partition
//	go test -tags soak -timeout 30m ./e2e   a storm of connections, and a long run with churn
//
// The partition needs root, ip and nft. The long tests take -connections, -brokers and -duration.
package e2e
