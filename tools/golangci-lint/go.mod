module github.com/siftbus/siftbus/tools/golangci-lint

go 1.26.0
