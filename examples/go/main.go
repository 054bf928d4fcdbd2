// This example subscribes with a filter, publishes three readings, and prints the one that matches.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/siftbus/siftbus/client"
)

func main() {
	if err := run(cmp.Or(os.Getenv("SIFTBUS_SERVER"), "127.0.0.1:7400")); err != nil {
		log.Fatal(err)
	}
}

func run(server string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	c, err := client.Dial(ctx, server)
	if err != nil {
		return err
	}
	defer c.Close(ctx)

	alerts, err := c.Subscribe(ctx, "air", `city == "Oslo" && pm25 > 35`)
	if err != nil {
		return err
	}
	for _, body := range []string{`{"city":"Oslo","pm25":12}`, `{"city":"Lima","pm25":80}`, `{"city":"Oslo","pm25":41}`} {
		if _, err := c.Publish(ctx, client.Event{Topic: "air", Body: []byte(body)}); err != nil {
			return err
		}
	}
	alert, err := alerts.Next(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("%s\n", alert.Body)
	return nil
}
