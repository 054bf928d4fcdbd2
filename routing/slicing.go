package routing

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/siftbus/siftbus/filter"
)

// defaultSlices is enough to spread evenly over a dozen brokers, and few enough that a narrow
// range seldom lies in two.
const defaultSlices = 64

// Slicing is Cells as a config or a scenario writes them. The zero Slicing keeps topics whole.
type Slicing struct {
	SliceBy string    `yaml:"slice_by,omitempty"` // a field, whose values are hashed unless Range or Cuts is set
	Slices  int       `yaml:"slices,omitempty"`   // how many
	Range   []float64 `yaml:"range,omitempty"`    // the lowest and highest usual value, to be cut into equal slices
	Cuts    []float64 `yaml:"cuts,omitempty"`     // the values at which a new slice starts
}

// Cells checks the slicing and works it out.
func (s Slicing) Cells() (cells Cells, err error) {
	slices := cmp.Or(s.Slices, defaultSlices)
	switch {
	case s.SliceBy == "":
		if s.Slices != 0 || s.Range != nil || s.Cuts != nil {
			err = errors.New("slices, range and cuts need slice_by, the field to slice")
		}
		return cells, err
	case slices < 2 || slices > MaxSlices:
		return cells, fmt.Errorf("slices must be from 2 to %d", MaxSlices)
	case s.Cuts != nil && (s.Range != nil || s.Slices != 0):
		return cells, errors.New("give either cuts, or range and slices")
	case s.Cuts != nil:
		cells.Cuts = s.Cuts
	case s.Range == nil:
		cells.Hashed = slices
	case len(s.Range) != 2 || s.Range[0] >= s.Range[1] || math.IsInf(s.Range[1]-s.Range[0], 0):
		return cells, errors.New("range must be two numbers, the lower first")
	default:
		for i := 1; i < slices; i++ {
			cells.Cuts = append(cells.Cuts, s.Range[0]+(s.Range[1]-s.Range[0])*float64(i)/float64(slices))
		}
	}
	if cells.Field, err = filter.ParseField(s.SliceBy); err != nil {
		return cells, fmt.Errorf("slice_by: %w", err)
	}
	return cells, cells.Check()
}
