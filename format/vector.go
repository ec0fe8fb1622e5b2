package format

import (
	"errors"
	"fmt"
	"strings"
)

// cutOpening removes the start of a vector as JSON, PostgreSQL, NumPy and PyTorch print it.
func cutOpening(cell string) (rest string, found bool) {
	cell = strings.TrimPrefix(strings.TrimPrefix(cell, "array("), "tensor(")
	rest = strings.TrimLeft(cell, "[{")
	return rest, len(rest) < len(cell)
}

func opensVector(cell string) bool {
	rest, found := cutOpening(cell)
	if !found {
		return false
	}
	rest = strings.TrimLeft(rest, " \t\n")
	if end := strings.IndexAny(rest, ", \t\n]}"); end >= 0 {
		rest = rest[:end]
	}
	_, err := parseItem(rest)
	return rest == "" && !closesVector(cell) && cell[0] == '[' || !errors.Is(err, errNotNumber)
}

func closesVector(cell string) bool { return cell != "" && strings.Contains("]})", cell[len(cell)-1:]) }

// isVector recognises numbers in brackets, and several fractions without them.
func isVector(cell string) bool {
	if opensVector(cell) {
		return closesVector(cell)
	}
	if !strings.ContainsAny(cell, ", ") || strings.Count(cell, ".") < 2 || strings.Contains(cell, "\t") {
		return false
	}
	_, err := appendVector(nil, cell)
	return err == nil
}

// appendVector appends the numbers of a cell, which are parted by commas or else by white space.
func appendVector(values []float32, cell string) ([]float32, error) {
	text, opens := cutOpening(cell)
	if opens {
		end := strings.LastIndexAny(text, "]}")
		if end < 0 {
			return values, errors.New("the vector has no closing bracket")
		}
		text = strings.TrimRight(text[:end], "]}")
	}
	first, commas := len(values), 0
	for at := 0; at < len(text); {
		if endsItem(text[at]) {
			if text[at] == ',' {
				commas++
			}
			at++
			continue
		}
		value, end, ok := scanFloat(text, at)
		if !ok || end < len(text) && !endsItem(text[end]) {
			for end = at; end < len(text) && !endsItem(text[end]); end++ {
			}
			var err error
			if value, err = parseItem(text[at:end]); err != nil {
				return values, itemError(text[at:end], err)
			}
		}
		values, at = append(values, value), end
	}
	switch count := len(values) - first; {
	case count == 0:
		return values, errEmptyCell
	case commas != 0 && commas != count-1:
		return values, fmt.Errorf("the vector has %s for %s", Count(commas, "comma"), Count(count, "number"))
	}
	return values, nil
}

func checkLength(length, above int) error {
	if length != above {
		return fmt.Errorf("the vector has %s, but those above it have %d", Count(length, "number"), above)
	}
	return nil
}

func endsItem(c byte) bool { return c == ',' || c <= ' ' }

// parseItem also takes a number in quotes, and np.float32(0.5), which NumPy 2 prints in a list.
func parseItem(item string) (float32, error) {
	if _, inside, found := strings.Cut(item, "("); found && strings.HasPrefix(item, "np.") {
		item = strings.TrimSuffix(inside, ")")
	}
	return parseFloat(strings.Trim(item, `"'`))
}

func itemError(item string, err error) error {
	if item == "..." {
		return errors.New(`the vector was shortened with "..." when it was printed: save it again with tolist()`)
	}
	return fmt.Errorf("%s %w", excerpt(item), err)
}
