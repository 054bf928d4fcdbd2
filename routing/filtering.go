package routing

// Filtering claims everything. Every filter goes to every broker, and events only toward a match.
var Filtering = register("filtering", func(Rule) Strategy { return filtering{} })

type filtering struct{ entryMatches }

func (filtering) Claim(s Scope) []Region { return []Region{{Filter: allOn(s.Topics)}} }
