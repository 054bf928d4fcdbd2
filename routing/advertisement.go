package routing

// Advertisement claims what is published at this broker. A filter goes only to the brokers whose
// advertisements it overlaps, and events only toward a match.
var Advertisement = register("advertisement", func(Rule) Strategy { return advertisement{} })

type advertisement struct{ entryMatches }

func (advertisement) Claim(s Scope) []Region {
	regions := make([]Region, len(s.Advertised))
	for i, f := range s.Advertised {
		regions[i] = Region{Filter: f}
	}
	return regions
}
