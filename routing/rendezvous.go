package routing

// Rendezvous cuts the topics into cells and gives each an owner. Filters and events both go to
// the owners of their cells and meet there, so each broker holds only its share of the filters.
var Rendezvous = register("rendezvous", func(r Rule) Strategy { return &rendezvous{r.Cells} })

type rendezvous struct{ cells Cells }

func (r *rendezvous) Cells() *Cells { return &r.cells }

func (r *rendezvous) Claim(s Scope) []Region {
	if len(s.Owned) == 0 {
		return nil
	}
	return []Region{{Filter: allOn(s.Topics), Cells: &r.cells, Owned: s.Owned}}
}
