package routing

// Flooding claims nothing. No filter travels, so every event goes to every broker.
var Flooding = register("flooding", func(Rule) Strategy { return flooding{} })

type flooding struct{ entryMatches }

func (flooding) Claim(Scope) []Region { return nil }
