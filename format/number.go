package format

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

var (
	errNotNumber = errors.New("is not a number")
	errTooLarge  = errors.New("is too large for float32")
)

const minPower, maxPower = -56, 38

var powersOfTen = func() (powers [maxPower - minPower + 1]float64) {
	for i := range powers {
		powers[i] = math.Pow10(i + minPower)
	}
	return powers
}()

// parseFloat returns what reading text as a float64 and rounding that to float32 gives.
func parseFloat[T string | []byte](text T) (float32, error) {
	if value, end, ok := scanFloat(text, 0); ok && end == len(text) {
		return value, nil
	}
	if strings.ContainsAny(string(text), "_xX") { // Go's own spellings
		return 0, errNotNumber
	}
	wide, err := strconv.ParseFloat(strings.ReplaceAll(string(text), "\u2212", "-"), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errTooLarge
	case err != nil:
		return 0, errNotNumber
	}
	return narrow(wide)
}

func narrow(wide float64) (float32, error) {
	const firstOverflow = math.MaxFloat32 + 0x1p103 // half a unit in the last place above the largest
	if math.Abs(wide) >= firstOverflow && !math.IsInf(wide, 0) {
		return 0, errTooLarge
	}
	return float32(wide), nil
}

// scanFloat reads the plain decimal that starts at text[at]. It declines whatever it cannot be sure to round as parseFloat does.
func scanFloat[T string | []byte](text T, at int) (value float32, end int, ok bool) {
	const full = 1e17 // further digits are far below float64's precision
	var sign uint32
	if at < len(text) {
		if text[at] == '-' {
			sign = 1
		}
		at += int(sign) // a branch would be mispredicted half the time
	}
	var digits uint64
	start, power := at, 0
	for ; at < len(text) && text[at]-'0' < 10; at++ {
		if digits >= full {
			return 0, 0, false
		}
		digits = digits*10 + uint64(text[at]-'0')
	}
	if at == start {
		return 0, 0, false
	}
	if at < len(text) && text[at] == '.' {
		for at++; at+4 <= len(text) && digits < full/1e3; at, power = at+4, power-4 {
			t := text[at : at+4]
			four, ok := fourDigits(uint32(t[0]) | uint32(t[1])<<8 | uint32(t[2])<<16 | uint32(t[3])<<24)
			if !ok {
				break
			}
			digits = digits*1e4 + uint64(four)
		}
		for ; at < len(text) && text[at]-'0' < 10; at++ {
			if digits < full {
				digits = digits*10 + uint64(text[at]-'0')
				power--
			}
		}
	}
	if at+3 < len(text) && text[at]|0x20 == 'e' { // only as C prints it: a sign and two digits
		mark, tens, units := text[at+1], text[at+2]-'0', text[at+3]-'0'
		if mark != '+' && mark != '-' || tens > 9 || units > 9 {
			return 0, 0, false
		}
		power += (',' - int(mark)) * int(tens*10+units) // ',' lies between '+' and '-'
		at += 4
	}
	if power < minPower || power > maxPower {
		return 0, 0, false
	}
	// The product is within a few float64 steps of the truth, which matters only beside a float32 midpoint.
	const dropped, midpoint, slack = 1<<29 - 1, 1 << 28, 16
	wide := float64(int64(digits)) * powersOfTen[power-minPower]
	if math.Float64bits(wide)&dropped-(midpoint-slack) <= 2*slack || wide > math.MaxFloat32 || wide < 0x1p-126 && digits != 0 {
		return 0, 0, false
	}
	return math.Float32frombits(math.Float32bits(float32(wide)) | sign<<31), at, true
}

// fourDigits reads four bytes of text, lowest first, if all are digits.
func fourDigits(word uint32) (value uint32, ok bool) {
	const ones = 0x01010101
	word ^= '0' * ones
	pairs := word * (10<<8 + 1) >> 8 & 0x00ff00ff
	return pairs * (100<<16 + 1) >> 16, (word+(0x80-10)*ones|word)&(0x80*ones) == 0
}

// parseFinite is parseFloat for formats in which NaN and Inf are mistakes.
func parseFinite(text []byte) (float32, error) {
	value, err := parseFloat(text)
	if err == nil && value-value != 0 {
		return 0, errors.New("is not finite")
	}
	return value, err
}

func isDigits[T string | []byte](text T) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return len(text) > 0
}
