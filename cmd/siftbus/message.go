package main

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// printMessage writes a broker's answer as JSON with every field present, lists never null, and
// numbers as numbers: protojson would put 64-bit ones in quotes.
func printMessage(message proto.Message) error {
	return printJSON(plainMessage(message.ProtoReflect()))
}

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
