package filter

import "github.com/siftbus/siftbus/event"

// Fields lists the fields that the filter reads, each once.
func (f *Filter) Fields() (fields []*event.Path) {
	listed := map[string]bool{}
	for _, p := range f.programs() {
		for field := range p.Fields() {
			if name := field.String(); !listed[name] {
				listed[name], fields = true, append(fields, field)
			}
		}
	}
	return fields
}
