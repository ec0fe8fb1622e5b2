package template

import (
	"encoding/binary"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// columnView is one column with a transform applied.
type columnView struct {
	transform   transform
	affixLength int // in characters; only for a prefix or a suffix
	column      int
}

type transform uint8

const (
	transformNone transform = iota
	transformShape
	// The transforms from here on convert to lower case.
	transformLower
	transformPrefix
	transformSuffix
)

// newColumnView returns the view for a macro name that has matched macroPattern.
func newColumnView(name string, column int) columnView {
	switch name {
	case "x":
		return columnView{transformNone, 0, column}
	case "shape":
		return columnView{transformShape, 0, column}
	case "lower":
		return columnView{transformLower, 0, column}
	}
	v := columnView{transformSuffix, int(name[len(name)-1] - '0'), column}
	if name[0] == 'p' {
		v.transform = transformPrefix
	}
	return v
}

// wordTransformer holds the buffers for transforming words, and caches the last word in lower case.
type wordTransformer struct {
	lowered, buffer []byte
	isASCII         bool
}

func (s *wordTransformer) setLowered(word string) {
	s.lowered, s.isASCII = appendLower(s.lowered[:0], word)
}

// loadAffixBytes returns the first and the last 8 bytes of s.lowered, little-endian. Bytes outside the word are unspecified.
func (s *wordTransformer) loadAffixBytes() (first, last uint64) {
	s.lowered = slices.Grow(s.lowered, 8)
	n := len(s.lowered)
	from := max(n-8, 0)
	return binary.LittleEndian.Uint64(s.lowered[:8]), binary.LittleEndian.Uint64(s.lowered[from:from+8]) << (8 * (8 - n + from) & 63)
}

// applyView returns word transformed by v. The result is valid until the next call.
// If isLoweredCached is set, s.lowered must already hold word in lower case.
func (s *wordTransformer) applyView(v columnView, word string, isLoweredCached bool) []byte {
	switch v.transform {
	case transformNone:
		s.buffer = append(s.buffer[:0], word...)
		return s.buffer
	case transformShape:
		s.buffer = appendShape(s.buffer[:0], word)
		return s.buffer
	}
	if !isLoweredCached {
		s.setLowered(word)
	}
	text, remaining := s.lowered, v.affixLength
	switch {
	case v.transform == transformPrefix && s.isASCII:
		return text[:min(remaining, len(text))]
	case v.transform == transformSuffix && s.isASCII:
		return text[max(len(text)-remaining, 0):]
	case v.transform == transformPrefix:
		for offset, b := range text {
			if utf8.RuneStart(b) {
				remaining--
				if remaining < 0 {
					return text[:offset]
				}
			}
		}
	case v.transform == transformSuffix:
		for offset := len(text) - 1; offset > 0; offset-- {
			if utf8.RuneStart(text[offset]) {
				remaining--
				if remaining == 0 {
					return text[offset:]
				}
			}
		}
	}
	return text
}

// appendLower appends word in lower case. It preserves invalid UTF-8 bytes, so that words in a legacy encoding stay distinct.
func appendLower(dst []byte, word string) (lowered []byte, isASCII bool) {
	var runeBits rune
	for offset, r := range word {
		runeBits |= r
		switch {
		case 'A' <= r && r <= 'Z':
			dst = append(dst, byte(r)+'a'-'A')
		case r < utf8.RuneSelf, r == utf8.RuneError:
			dst = append(dst, word[offset])
		default:
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
	}
	return dst, runeBits < utf8.RuneSelf
}

// appendShape appends the word shape, such as "XxXx-9" for "McCoy-22": one symbol for each run of characters of one class.
func appendShape(dst []byte, word string) []byte {
	previous := rune(-1)
	for _, r := range word {
		class := 'x'
		if r < 'a' || r > 'z' {
			class = getShapeClass(r)
		}
		if class != previous && class != noClass {
			dst, previous = utf8.AppendRune(dst, class), class
		}
	}
	return dst
}

// noClass is the class of accents and vowel signs, which belong to the preceding letter.
const noClass = -2

// getShapeClass returns the shape symbol of r, which is not in a to z. It distinguishes the scripts that Chinese,
// Japanese and Korean mix, as it distinguishes upper and lower case in other scripts.
func getShapeClass(r rune) rune {
	switch {
	case unicode.IsUpper(r):
		return 'X'
	case unicode.IsDigit(r):
		return '9'
	case r < utf8.RuneSelf:
		return r
	case unicode.IsLower(r), r == utf8.RuneError:
		return 'x'
	case unicode.Is(unicode.Han, r):
		return 'H'
	case unicode.Is(unicode.Hiragana, r):
		return 'h'
	case unicode.Is(unicode.Katakana, r):
		return 'k'
	case unicode.IsMark(r), unicode.Is(unicode.Lm, r), unicode.Is(unicode.Cf, r):
		return noClass
	case unicode.IsLetter(r):
		return 'a'
	}
	return r
}

// appendBoundaryValue appends the CRF++ placeholder, such as _B-1 or _B+2, for a position at distance outside the sequence.
func appendBoundaryValue(dst []byte, distance int) []byte {
	dst = append(dst, "_B"...)
	if distance > 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, int64(distance), 10)
}
