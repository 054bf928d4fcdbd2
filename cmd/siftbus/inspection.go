package main

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/siftbus/siftbus/client"
)

// inspection is the flags of a command that asks a broker one question.
type inspection struct {
	connection connection
	asJSON     bool
}

// inspect asks the question, and prints the answer as JSON or else with show.
func inspect[M proto.Message](ctx context.Context, i *inspection, ask func(*client.Client) (M, error), show func(M) error) error {
	c, err := i.connection.dial(ctx)
	if err != nil {
		return err
	}
	defer c.Abort()
	answer, err := ask(c)
	switch {
	case err != nil:
		return err
	case i.asJSON:
		return printJSON(plainMessage(answer.ProtoReflect()))
	}
	return show(answer)
}

// plainMessage is a message for JSON, with every field present, lists never null, and numbers as
// numbers: protojson would put 64-bit ones in quotes.
func plainMessage(message protoreflect.Message) map[string]any {
	object := map[string]any{}
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		switch name, value := string(field.Name()), message.Get(field); {
		case field.IsList():
			items := make([]any, value.List().Len())
			for j := range items {
				items[j] = plainValue(field, value.List().Get(j))
			}
			object[name] = items
		case field.IsMap():
			members := map[string]any{}
			for key, member := range value.Map().Range {
				members[key.String()] = plainValue(field.MapValue(), member)
			}
			object[name] = members
		default:
			object[name] = plainValue(field, value)
		}
	}
	return object
}

func plainValue(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	if field.Message() == nil {
		return value.Interface()
	}
	if !value.Message().IsValid() {
		return nil
	}
	return plainMessage(value.Message())
}
