package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxIndex is the largest SVM-light index that is read. Models hold a weight for every index up to the largest.
	MaxIndex = 1 << 26

	// maxValues bounds an array, at 64 GiB of float32 or what a 32-bit program can address.
	maxValues = min(1<<34, math.MaxInt/8)
)

// ReadSVMLight reads SVM-light and LIBSVM text, whose lines are
//
//	label [qid:N] [cost:W] index:value ... [# comment]
//
// A label is any word, and may be absent unless o.Labelled. Each row comes out sorted by column.
func ReadSVMLight(in *Input, o Options) (*Data, error) {
	r := svmLightReader{sparseRows: newSparseRows(in, o), lowest: math.MaxInt32, highest: -1}
	r.Format = formatSVMLight
	lines := in.Lines()
	for lines.Next() {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 || line[0] == '#' || lines.number == 1 && o.MultiLabel && isCounts(line) {
			continue
		}
		r.beginRow(lines, bytes.Count(line, []byte{':'}))
		if err := r.row(line); err != nil {
			return nil, lines.Errorf("%w", err)
		}
	}
	if err := r.finish(lines); err != nil {
		return nil, err
	}
	if err := r.placeColumns(); err != nil {
		return nil, in.Errorf("%w", err)
	}
	if o.MultiLabel {
		r.splitLabels()
	}
	return r.Data, nil
}

// isCounts recognises "rows features labels", which starts the files of the Extreme Classification Repository.
func isCounts(line []byte) bool {
	counts := strings.Fields(string(line[:min(len(line), 64)]))
	return len(counts) == 3 && areWhole(counts)
}

var (
	errNoRows        = errors.New("the file has no rows of data")
	errNoLabel       = errors.New("the row has no label")
	errOnlyRows      = errors.New("it holds no labels: give a file of labels after it")
	errSeveralLabels = errors.New(`a row has several labels, which only "hinge train multilabel" and its models take`)
)

type svmLightReader struct {
	sparseRows
	lowest, highest int32 // of the indices so far
}

func isBlank(c byte) bool { return c <= ' ' && (c == ' ' || c == '\t') }

// cutWord splits text at its first run of blanks.
func cutWord(text []byte) (word, rest []byte) {
	end := 0
	for end < len(text) && !isBlank(text[end]) {
		end++
	}
	next := end
	for next < len(text) && isBlank(text[next]) {
		next++
	}
	return text[:end], text[next:]
}

// isPair reports whether word starts as index:value or an attribute does.
func isPair(word []byte) bool {
	digits := 0
	for digits < len(word) && word[digits]-'0' < 10 {
		digits++
	}
	return digits > 0 && digits < len(word) && word[digits] == ':' || isAttribute(word)
}

// isAttribute recognises what SVM-light allows beside the features: a query, a weight and a shared slack.
func isAttribute(word []byte) bool {
	return len(word) > 0 && word[0] > '9' && (hasPrefixFold(word, "qid:") || hasPrefixFold(word, "cost:") || hasPrefixFold(word, "sid:"))
}

func hasPrefixFold[T string | []byte](text T, prefix string) bool {
	return len(text) >= len(prefix) && text[0]|0x20 == prefix[0] && strings.EqualFold(string(text[:len(prefix)]), prefix)
}

// cutLabel takes a line's label, or its list of them, which may have blanks after the commas.
func cutLabel(line []byte) (label, rest []byte) {
	for rest = line; len(rest) > 0 && (label == nil || label[len(label)-1] == ',' || rest[0] == ','); {
		word, after := cutWord(rest)
		if isPair(word) {
			break
		}
		label, rest = line[:len(line)-len(rest)+len(word)], after
	}
	return label, rest
}

func (r *svmLightReader) row(line []byte) error {
	label, line := cutLabel(line)
	if r.options.Labelled && !r.options.MultiLabel && bytes.IndexByte(label, ',') >= 0 {
		if r.Rows() == 0 && bytes.IndexByte(line, ':') < 0 {
			return fmt.Errorf(`%s is a row of a table, but want SVM-light's "label index:value ..."`, excerpt(label))
		}
		return fmt.Errorf("%s: %w", excerpt(label), errSeveralLabels)
	}
	if err := r.setLabel(label); err != nil {
		return err
	}

	line, comment, _ := bytes.Cut(line, []byte{'#'})
	if r.options.Comments {
		r.Comments = append(r.Comments, string(bytes.TrimSpace(comment)))
	}
	for isAttribute(line) {
		var word []byte
		word, line = cutWord(line)
		if err := r.attribute(word); err != nil {
			return err
		}
	}
	if r.Queries != nil && len(r.Queries) == r.Rows() {
		return errors.New("the row has no qid, but those above it have")
	}
	if r.Weights != nil && len(r.Weights) == r.Rows() {
		r.Weights = append(r.Weights, 1)
	}
	return r.pairs(line)
}

// attribute records a qid, which every row has or none, or a cost, which is 1 where it is left out.
func (r *svmLightReader) attribute(word []byte) error {
	_, text, _ := bytes.Cut(word, []byte{':'})
	switch isQuery := hasPrefixFold(word, "qid:"); {
	case hasPrefixFold(word, "sid:"):
		return fmt.Errorf("%s: rows cannot share a slack, so remove sid", excerpt(word))
	case isQuery && len(r.Queries) > r.Rows(), !isQuery && len(r.Weights) > r.Rows():
		return fmt.Errorf("%s: the row has one already", excerpt(word))
	case isQuery && len(r.Queries) < r.Rows():
		return errors.New("the row has a qid, but those above it have none")
	case isQuery:
		query, err := strconv.ParseInt(string(text), 10, 64)
		if err != nil {
			return fmt.Errorf("%s: a qid must be a whole number", excerpt(word))
		}
		r.Queries = append(r.Queries, query)
		return nil
	}
	cost, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(cost >= 0 && cost <= math.MaxFloat32) {
		return fmt.Errorf("%s: a cost must be a finite number, and not negative", excerpt(word))
	}
	for len(r.Weights) < r.Rows() {
		r.Weights = append(r.Weights, 1)
	}
	r.Weights = append(r.Weights, cost)
	return nil
}

// pairs appends a row. The caller has reserved a place for each colon in line.
func (r *svmLightReader) pairs(line []byte) error {
	s := &r.Sparse
	first := len(s.Index)
	index, value := s.Index[first:cap(s.Index)], s.Value[first:cap(s.Value)]
	n := 0
	for len(line) > 0 {
		count, used := scanPairs(line, index[n:], value[n:])
		n, line = n+count, line[used:]
		var word []byte
		if word, line = cutWord(line); len(word) > 0 {
			col, v, err := parsePair(word)
			if err != nil {
				return err
			}
			index[n], value[n] = col, v
			n++
		}
	}
	if err := sortRow(index[:n], value[:n]); err != nil {
		return err
	}
	if n > 0 {
		r.lowest, r.highest = min(r.lowest, index[0]), max(r.highest, index[n-1])
	}
	s.Index, s.Value, s.Start = s.Index[:first+n], s.Value[:first+n], append(s.Start, first+n)
	return nil
}

// scanPairs reads plainly written pairs, and stops before the first word that needs parsePair.
func scanPairs(line []byte, index []int32, value []float32) (n, used int) {
	for used < len(line) {
		at, col := used, uint32(0)
		for ; at < len(line) && line[at]-'0' < 10 && col <= MaxIndex; at++ {
			col = col*10 + uint32(line[at]-'0')
		}
		if at == used || at+1 >= len(line) || line[at] != ':' || col > MaxIndex {
			break
		}
		if digit := line[at+1] - '0'; digit < 10 && at+2 < len(line) && line[at+2] == ' ' { // indicators are the commonest values
			index[n], value[n] = int32(col), float32(digit)
			n, used = n+1, at+3
			continue
		}
		v, end, ok := scanFloat(line, at+1)
		if !ok || end < len(line) && !isBlank(line[end]) {
			break
		}
		index[n], value[n] = int32(col), v
		n, used = n+1, min(end+1, len(line))
	}
	return n, used
}

func parsePair(word []byte) (int32, float32, error) {
	key, text, found := bytes.Cut(word, []byte{':'})
	if !found || !isDigits(key) {
		return 0, 0, fmt.Errorf("%s is not index:value, with a whole index from 0", excerpt(word))
	}
	col, err := strconv.ParseInt(string(key), 10, 32)
	if err != nil || col > MaxIndex {
		return 0, 0, fmt.Errorf("index %s is above the limit of %d", excerpt(key), MaxIndex)
	}
	value, err := parseFinite(text)
	if err != nil {
		return 0, 0, fmt.Errorf("the value in %s %w", excerpt(word), err)
	}
	return int32(col), value, nil
}

func firstOutOfOrder(index []int32) int {
	for k := 1; k < len(index); k++ {
		if index[k] <= index[k-1] {
			return k
		}
	}
	return -1
}

func sortRow(index []int32, value []float32) error {
	if firstOutOfOrder(index) < 0 {
		return nil
	}
	type pair struct {
		col   int32
		value float32
	}
	pairs := make([]pair, len(index))
	for k := range pairs {
		pairs[k] = pair{index[k], value[k]}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.col, b.col) })
	for k, p := range pairs {
		index[k], value[k] = p.col, p.value
	}
	if k := firstOutOfOrder(index); k >= 0 {
		return fmt.Errorf("index %d occurs twice", index[k])
	}
	return nil
}
