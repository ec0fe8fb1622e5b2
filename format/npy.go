package format

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hinge/hinge/kernels"
)

const npyMagic = "\x93NUMPY"

// npyHeader reads the header of a NumPy array file. It is parsed here because npyio panics on damaged ones.
func npyHeader(in *Input) (array, error) {
	const versionAt, lengthAt = len(npyMagic), len(npyMagic) + 2
	start := in.peek(lengthAt + 4)
	if len(start) < lengthAt+4 {
		return array{}, in.failure(io.ErrUnexpectedEOF)
	}
	if !in.startsWith(npyMagic) {
		return array{}, in.errorAt("header", "it is not that of .npy")
	}
	textAt, length := lengthAt+4, binary.LittleEndian.Uint32(start[lengthAt:])
	switch version := start[versionAt]; version {
	case 1:
		textAt, length = lengthAt+2, length&0xffff
	case 2, 3:
	default:
		return array{}, in.errorAt("header", "unknown .npy version %d", version)
	}
	if length > math.MaxUint16 {
		return array{}, in.errorAt("header", "%d bytes is too long for an array of numbers", length)
	}
	header := make([]byte, textAt+int(length))
	if _, err := io.ReadFull(in.bytes, header); err != nil {
		return array{}, in.failure(err)
	}
	a, err := parseNPYDictionary(string(header[textAt:]))
	if err != nil {
		return array{}, in.errorAt("header", "%w", err)
	}
	a.headerSize = len(header)
	return a, nil
}

// parseNPYDictionary reads text such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }.
func parseNPYDictionary(text string) (array, error) {
	compact := strings.ReplaceAll(strings.Join(strings.Fields(text), ""), `"`, "'")
	between := func(opening, closing string) (string, bool) {
		_, rest, _ := strings.Cut(compact, opening)
		value, _, found := strings.Cut(rest, closing)
		return value, found
	}
	if strings.Contains(compact, "'descr':[") {
		return array{}, fmt.Errorf("it holds records with named fields: save a plain array of numbers")
	}
	descr, hasType := between("'descr':'", "'")
	shape, hasShape := between("'shape':(", ")")
	columnMajor := strings.Contains(compact, "'fortran_order':True")
	if !hasType || !hasShape || !columnMajor && !strings.Contains(compact, "'fortran_order':False") {
		return array{}, fmt.Errorf("%s lacks descr, fortran_order or shape", excerpt(text))
	}
	a, err := parseNPYType(descr)
	if err != nil {
		return array{}, err
	}
	a.columnMajor = columnMajor
	for dimension := range strings.FieldsFuncSeq(shape, func(r rune) bool { return r == ',' }) {
		n, err := strconv.Atoi(strings.TrimSuffix(dimension, "L")) // Python 2 marks long integers
		if err != nil || len(a.shape) == 64 {                      // NumPy's limit
			return array{}, fmt.Errorf("bad shape %s", excerpt(shape))
		}
		a.shape = append(a.shape, n)
	}
	return a, nil
}

func parseNPYType(descr string) (array, error) {
	code := strings.TrimLeft(descr, "<>|=")
	switch code {
	case "O", "O4", "O8":
		return array{kind: 'O'}, nil
	case "bfloat16":
		return array{kind: 'B', width: 2}, nil
	case "V2":
		return array{}, fmt.Errorf("its type is two bytes with no name, as NumPy saves bfloat16: save it as float32 or in safetensors")
	}
	if code != "" {
		width, err := strconv.ParseUint(code[1:], 10, 16)
		a := array{kind: code[0], width: int(width), bigEndian: descr[0] == '>'}
		if a.kind == 'U' {
			a.width *= 4
		}
		numeric := []string{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"}
		if err == nil && width > 0 && (a.isText() || slices.Contains(numeric, code)) {
			return a, nil
		}
	}
	return array{}, fmt.Errorf("type %s is not a float of up to 64 bits, an integer or a string", excerpt(descr))
}

// WriteNPY writes m as a NumPy array of float32.
func WriteNPY(w io.Writer, m kernels.Matrix) error {
	if err := m.Check(); err != nil {
		return err
	}
	if err := WriteNPYHeader(w, m.Rows, m.Cols); err != nil {
		return err
	}
	return WriteNPYRows(w, m)
}

// WriteNPYHeader starts a rows×cols array of float32, whose rows WriteNPYRows then writes in any number of calls.
func WriteNPYHeader(w io.Writer, rows, cols int) error {
	const size, opening = 128, npyMagic + "\x01\x00" // NumPy aligns data to 64 bytes
	const length = size - len(opening) - 2
	order := '<'
	if nativeBigEndian {
		order = '>'
	}
	text := fmt.Sprintf("{'descr': '%cf4', 'fortran_order': False, 'shape': (%d, %d), }", order, rows, cols)
	header := binary.LittleEndian.AppendUint16([]byte(opening), uint16(length))
	_, err := w.Write(fmt.Appendf(header, "%-*s\n", length-1, text))
	return err
}

// WriteNPYRows writes the values of m after WriteNPYHeader.
func WriteNPYRows(w io.Writer, m kernels.Matrix) error {
	if err := m.Check(); err != nil {
		return err
	}
	if m.Stride == m.Cols {
		m = kernels.RowVector(m.Data[:m.Rows*m.Cols])
	}
	for i := range m.Rows {
		if _, err := w.Write(floatBytes(m.Row(i))); err != nil {
			return err
		}
	}
	return nil
}
