package event

import (
	"math"
	"strconv"
	"strings"
)

// powersOfTen holds those that a float64 represents exactly and that a short decimal needs.
var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// NumberValue returns the value of a well-formed decimal number, such as -12, 0.5 or 3e1.
// One that is whole and fits is exact however it is spelled. One too large for a float64 is infinite.
func NumberValue(text string) Value {
	digits, sign := text, int64(1)
	if text[0] == '-' {
		digits, sign = text[1:], -1
	}
	if len(digits) > len(powersOfTen) {
		return longNumber(text)
	}
	var mantissa int64
	decimals := 0
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9:
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.':
			decimals = len(digits) - i - 1
		default:
			return longNumber(text)
		}
	}
	if decimals == 0 {
		return IntValue(sign * mantissa)
	}
	// Both operands are exact, so the quotient is correctly rounded.
	return FloatValue(float64(sign*mantissa) / powersOfTen[decimals])
}

// longNumber reads a number that has an exponent or more digits than a float64 is sure to hold.
func longNumber(text string) Value {
	f, _ := strconv.ParseFloat(text, 64) // the only error is overflow, which gives an infinity
	if size := math.Abs(f); size < 0x1p53 || size > 0x1p63 {
		return FloatValue(f)
	}
	// Here f may have rounded a whole number, which has 16 to 19 digits. Read those as they are.
	whole := make([]byte, 0, 24)
	mantissa := text
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		mantissa = text[:e]
	}
	for _, c := range []byte(strings.Trim(mantissa, "-0.")) {
		if c != '.' {
			whole = append(whole, c)
		}
	}
	for size := math.Abs(f); len(whole) <= len("9223372036854775808"); whole = append(whole, '0') {
		n, _ := strconv.ParseUint(string(whole), 10, 64) // 19 digits always fit
		switch {
		case float64(n) != size:
		case f < 0 && n <= 1<<63:
			return IntValue(int64(-n))
		case n < 1<<63:
			return IntValue(int64(n))
		}
	}
	return FloatValue(f)
}
