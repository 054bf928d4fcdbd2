package cursor

import (
	"fmt"
	"time"
)

// The starts that are not times.
const (
	Earliest = "earliest"
	Latest   = "latest"
)

// ParseStart reads where a subscription with no cursor starts: Earliest, Latest, a time in RFC 3339,
// a date in UTC, or a duration before now. Latest, which empty text also means, is the zero time,
// and Earliest is the start of 1970, as is any time before that.
func ParseStart(text string, now time.Time) (time.Time, error) {
	epoch := time.Unix(0, 0)
	switch text {
	case "", Latest:
		return time.Time{}, nil
	case Earliest:
		return epoch, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		at, err = time.Parse(time.DateOnly, text)
	}
	if ago, notDuration := time.ParseDuration(text); notDuration == nil && ago >= 0 {
		at, err = now.Add(-ago), nil
	}
	if err != nil {
		return at, fmt.Errorf("cannot start from %.40q: give earliest, latest, a time such as 2026-01-31T09:00:00Z, or a time ago such as 15m or 48h", text)
	}
	if at.Before(epoch) {
		return epoch, nil
	}
	return at, nil
}
