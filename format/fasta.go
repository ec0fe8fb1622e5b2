package format

import (
	"bytes"
	"fmt"
	"strings"
)

// Sequences is the content of a FASTA file.
type Sequences struct {
	Names   []string // the first word of each header
	Letters [][]byte // in the file's case
}

// nucleotides marks the IUPAC codes, and the signs for masks and gaps.
var nucleotides = func() (is [256]bool) {
	const letters = "ACGTURYSWKMBDHVNX-.*"
	for _, letter := range letters + strings.ToLower(letters) {
		is[letter] = true
	}
	return is
}()

// ReadFASTA reads DNA or RNA. Sequences may be wrapped, empty, or spaced and numbered as in GenBank.
// Lines that start with ';' or '#' are comments.
func ReadFASTA(in *Input) (*Sequences, error) {
	var s Sequences
	lines := in.Lines()
	for lines.Next() {
		switch line := bytes.TrimSpace(lines.Bytes()); {
		case len(line) == 0 || line[0] == ';' || line[0] == '#':
		case line[0] == '>':
			name, _ := cutWord(bytes.TrimSpace(line[1:]))
			s.Names, s.Letters = append(s.Names, string(name)), append(s.Letters, nil)
		case len(s.Names) == 0:
			return nil, lines.Errorf("%s comes before any header: FASTA starts with \">name\"", excerpt(line))
		default:
			last := &s.Letters[len(s.Letters)-1]
			var err error
			if *last, err = appendNucleotides(reserve(*last, len(line), in, 0), line); err != nil {
				return nil, lines.Errorf("%w", err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(s.Names) == 0 {
		return nil, in.Errorf("the file has no sequences")
	}
	return &s, nil
}

func appendNucleotides(dst, line []byte) ([]byte, error) {
	from := 0
	for at, letter := range line {
		if nucleotides[letter] {
			continue
		}
		if !isBlank(letter) && (letter < '0' || letter > '9') {
			return nil, fmt.Errorf("%s is not DNA or RNA", excerpt(line[at:]))
		}
		dst, from = append(dst, line[from:at]...), at+1
	}
	return append(dst, line[from:]...), nil
}
