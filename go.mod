module github.com/siftbus/siftbus

go 1.26.0
