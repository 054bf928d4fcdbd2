# Built from the root of the repository: docker build -f configs/deploy/Dockerfile -t siftbus .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /siftbus ./cmd/siftbus

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /siftbus /siftbus
USER 65532:65532
EXPOSE 7400 7401 7401/udp 7402
ENTRYPOINT ["/siftbus"]
CMD ["serve", "--config", "/etc/siftbus/siftbus.yaml"]
