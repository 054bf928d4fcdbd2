package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/siftbus/siftbus/client"
)

func Example() {
	ctx := context.Background()
	c, err := client.Dial(ctx, "127.0.0.1:7400")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close(ctx)
	sub, err := c.Subscribe(ctx, "air", `city == "Oslo" && pm25 > 35`)
	if err != nil {
		log.Fatal(err)
	}
	for e, err := range sub.Events(ctx) {
		fmt.Println(string(e.Body), err) // err is a notice, such as a gap
	}
}

func ExampleClient_Publish() {
	ctx := context.Background()
	c, err := client.Dial(ctx, "127.0.0.1:7400")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close(ctx)
	receipt, err := c.Publish(ctx, client.Event{Topic: "air", Body: []byte(`{"city": "Oslo", "pm25": 40}`)})
	if errors.Is(err, client.ErrBadEvent) {
		log.Print("refused: ", err)
	}
	fmt.Println(receipt.Skipped)
}
