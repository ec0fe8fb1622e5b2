package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// array describes the values that follow the header of a binary file.
type array struct {
	kind        byte // NumPy's letter: f, i, u, b for bool, S for bytes, U for UTF-32, O for objects; and B for bfloat16
	width       int  // of one value, in bytes
	bigEndian   bool
	columnMajor bool
	pixels      bool // bytes that stand for value / 255
	shape       []int
	headerSize  int

	table  []float32 // see tabulate
	buffer []byte
}

var nativeBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

func (a *array) isText() bool { return a.kind == 'S' || a.kind == 'U' }

// size returns the array's shape as a matrix, with every dimension after the first laid along a row.
func (a *array) size(in *Input) (rows, cols int, err error) {
	if a.kind == 'O' {
		return 0, 0, in.Errorf("it holds pickled Python objects: save it with astype(float) or astype(str)")
	}
	if len(a.shape) == 0 {
		return 0, 0, in.Errorf("it holds a single value, not rows")
	}
	if slices.Contains(a.shape, 0) {
		return 0, 0, in.Errorf("%w: its shape is %v", errNoRows, a.shape)
	}
	count := 1
	for _, n := range a.shape {
		if n < 0 || n > maxValues/count || a.width > math.MaxInt/(n*count) {
			return 0, 0, in.Errorf("its shape %v is above the limit of %d values", a.shape, maxValues)
		}
		count *= n
	}
	if have := in.size - int64(a.headerSize); in.size > 0 && have != int64(count*a.width) {
		return 0, 0, a.lengthError(in, have, count*a.width)
	}
	return a.shape[0], count / a.shape[0], nil
}

func (a *array) lengthError(in *Input, have int64, need int) error {
	if have < int64(need) {
		return in.errorAt(fmt.Sprintf("byte %d", int64(a.headerSize)+have),
			"the file is cut short: its shape %v needs %d more bytes", a.shape, int64(need)-have)
	}
	return in.errorAt(fmt.Sprintf("byte %d", a.headerSize+need), "more data follows its array of shape %v", a.shape)
}

// payload returns a reader that is known to hold the values, so that a header alone never causes a large allocation.
// It first sees that they will fit in memory, at so many bytes each once read.
func (a *array) payload(in *Input, rows, cols, width int) (io.Reader, error) {
	if in.size > 0 {
		return in.bytes, in.checkRoom(rows, cols, width)
	}
	if err := in.checkRoom(rows, cols, width+a.width); err != nil {
		return nil, err
	}
	need := rows * cols * a.width
	var pieces []io.Reader
	have := 0
	for have <= need { // the byte past the end finds trailing data, and makes gzip test its checksum
		piece := make([]byte, min(need-have+1, max(have, bufferSize)))
		n, err := fill(in.bytes, piece)
		pieces, have = append(pieces, strings.NewReader(unsafe.String(&piece[0], n))), have+n
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, in.failure(err)
		}
	}
	if have != need {
		return nil, a.lengthError(in, int64(have), need)
	}
	return io.MultiReader(pieces...), nil
}

func (a *array) matrix(in *Input) (kernels.Matrix, error) {
	if a.isText() {
		return kernels.Matrix{}, in.Errorf("it holds text, not numbers")
	}
	rows, cols, err := a.size(in)
	if err != nil {
		return kernels.Matrix{}, err
	}
	payload, err := a.payload(in, rows, cols, 4)
	if err != nil {
		return kernels.Matrix{}, err
	}
	m, err := in.newMatrix(rows, cols)
	if err != nil {
		return m, err
	}
	a.tabulate(rows * cols)
	if a.columnMajor && cols > 1 {
		err = a.readColumns(in, payload, m)
	} else {
		err = a.readValues(in, payload, m.Data, 0)
	}
	return m, err
}

// readValues fills dst with the values that start at the given place in the array.
func (a *array) readValues(in *Input, payload io.Reader, dst []float32, first int) error {
	if a.kind == 'f' && a.width == 4 && a.bigEndian == nativeBigEndian {
		if _, err := io.ReadFull(payload, floatBytes(dst)); err != nil {
			return in.failure(err)
		}
		return nil
	}
	if a.buffer == nil {
		a.buffer = make([]byte, bufferSize)
	}
	for piece := range slices.Chunk(dst, bufferSize/a.width) {
		raw := a.buffer[:len(piece)*a.width]
		if _, err := io.ReadFull(payload, raw); err != nil {
			return in.failure(err)
		}
		if at, err := a.convert(piece, raw); err != nil {
			return in.errorAt(fmt.Sprintf("byte %d", a.headerSize+(first+at)*a.width), "%g %w", a.number(raw[at*a.width:]), err)
		}
		first += len(piece)
	}
	return nil
}

// readColumns reads a few columns at a time, so that each row receives a cache line at once.
func (a *array) readColumns(in *Input, payload io.Reader, m kernels.Matrix) error {
	const together = 16
	block := make([]float32, m.Rows*min(together, m.Cols))
	for first := 0; first < m.Cols; first += together {
		places := make([]int, min(together, m.Cols-first))
		for k := range places {
			places[k] = rowMajorPlace(first+k, a.shape[1:])
		}
		if err := a.readValues(in, payload, block[:len(places)*m.Rows], first*m.Rows); err != nil {
			return err
		}
		for i := range m.Rows {
			row := m.Row(i)
			for k, place := range places {
				row[place] = block[k*m.Rows+i]
			}
		}
	}
	return nil
}

func rowMajorPlace(columnMajorPlace int, shape []int) (place int) {
	for _, n := range shape {
		place, columnMajorPlace = place*n+columnMajorPlace%n, columnMajorPlace/n
	}
	return place
}

// texts spells each row of the array, with commas between its values. NaN is spelt as nothing.
func (a *array) texts(in *Input) ([]string, error) {
	const stringBytes = 16
	rows, cols, err := a.size(in)
	if err != nil {
		return nil, err
	}
	payload, err := a.payload(in, rows, cols, a.width+matrix.CeilDiv(stringBytes, cols))
	if err != nil {
		return nil, err
	}
	raw := make([]byte, rows*cols*a.width)
	if _, err := io.ReadFull(payload, raw); err != nil {
		return nil, in.failure(err)
	}
	rowStep, colStep := cols*a.width, a.width
	if a.columnMajor {
		rowStep, colStep = a.width, rows*a.width
	}
	texts, seen := make([]string, rows), interner{}
	var text []byte
	for i := range texts {
		text = text[:0]
		for j := range cols {
			text = append(a.appendText(text, raw[i*rowStep+j*colStep:][:a.width]), ',')
		}
		texts[i] = seen.get(text[:len(text)-1])
	}
	return texts, nil
}

func (a *array) appendText(text, value []byte) []byte {
	switch a.kind {
	case 'S':
		return append(text, strings.TrimRight(string(value), "\x00")...)
	case 'U':
		letter := array{width: 4, bigEndian: a.bigEndian}
		for code := range slices.Chunk(value, letter.width) {
			if r := rune(letter.bits(code)); r != 0 {
				text = append(text, string(r)...)
			}
		}
		return text
	case 'i':
		return strconv.AppendInt(text, a.signed(value), 10)
	case 'f', 'B':
		if math.IsNaN(a.number(value)) {
			return text
		}
		return strconv.AppendFloat(text, a.number(value), 'f', -1, max(8*a.width, 32))
	}
	return strconv.AppendUint(text, a.bits(value), 10)
}

func floatBytes(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}
