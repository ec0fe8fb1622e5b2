// Package format reads and writes data files: tables, JSON Lines, word vectors, SVM-light and CRFsuite text, and arrays.
// Parquet needs an import of the package parquet below it.
//
// [Read] goes by a file's signature, the options, its extension and its content, in that order, and refuses a file that allows two readings.
// Any input may be gzipped, and text may be UTF-8 or, after a byte order mark, UTF-16.
// A bad file gives an [Error], which names the file, the place and the cause in one line.
package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
)

const bufferSize = 64 << 10

// Error describes a bad file.
type Error struct {
	File  string
	Place string // such as "line 3"; empty for the file as a whole
	Err   error
}

func (e *Error) Error() string {
	if e.Place == "" {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s: %s: %v", e.File, e.Place, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Input is a named stream of bytes, already decompressed. It serves one reader, once.
type Input struct {
	name  string
	bytes *bufio.Reader
	size  int64             // 0 when unknown
	file  *io.SectionReader // nil unless the bytes can be read at any place

	guessSize   func() int64 // for a compressed file
	decoded     io.Reader    // set once the input is taken as text
	start       []byte       // see sample
	outOfMemory error        // see reserve
}

// NewInput reads from r. The name appears in errors, and its extension helps to tell the format.
func NewInput(name string, r io.Reader) (*Input, error) {
	packed := &counter{r: r}
	in := &Input{name: name, bytes: bufio.NewReaderSize(packed, bufferSize)}
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			in.size = info.Size()
		}
		if at, ok := r.(io.ReaderAt); ok && in.size > 0 {
			in.file = io.NewSectionReader(at, 0, in.size)
		}
	}
	if _, err := in.bytes.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, in.failure(err)
	}
	if in.startsWith("\x1f\x8b\x08") {
		unzipped, err := gzip.NewReader(in.bytes)
		if err != nil {
			return nil, in.failure(err)
		}
		size, ahead, unpacked := in.size, in.bytes, &counter{r: unzipped}
		in.guessSize = func() int64 {
			return int64(float64(size) * float64(unpacked.n) / float64(packed.n-int64(ahead.Buffered())))
		}
		in.bytes, in.size, in.file = bufio.NewReaderSize(unpacked, bufferSize), 0, nil
	}
	return in, nil
}

type counter struct {
	r io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	return n, err
}

// part returns an input for something that lies within this one.
func (in *Input) part(r io.Reader, size int64) *Input {
	return &Input{name: in.name, bytes: bufio.NewReader(r), size: size}
}

// whole returns the input for reading at any place, which takes a copy of a stream.
func (in *Input) whole() (*io.SectionReader, error) {
	if in.file != nil {
		return in.file, nil
	}
	content, err := in.readAll(in.bytes)
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), err
}

// readAll is io.ReadAll for the input's bytes or text, but refuses what cannot fit in memory.
func (in *Input) readAll(r io.Reader) (content []byte, err error) {
	for in.outOfMemory == nil {
		content = reserve(content, bufferSize, in, int64(len(content)))
		n, err := fill(r, content[len(content):][:bufferSize])
		if content = content[:len(content)+n]; errors.Is(err, io.EOF) {
			return content, nil
		} else if err != nil {
			return nil, in.failure(err)
		}
	}
	return nil, in.outOfMemory
}

// ReadFile opens the file at path, or standard input for "-", and hands it to read.
func ReadFile[T any](path string, read func(*Input) (T, error)) (result T, err error) {
	file, name := os.Stdin, "standard input"
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return result, (&Input{name: path}).failure(err)
		}
		name = path
		defer func() { _ = file.Close() }() // only read
	}
	in, err := NewInput(name, file)
	if err != nil {
		return result, err
	}
	return read(in)
}

// Errorf returns an Error about the file as a whole.
func (in *Input) Errorf(format string, args ...any) error { return in.errorAt("", format, args...) }

// LineErrorf returns an Error about a line, counted from 1.
func (in *Input) LineErrorf(line int, format string, args ...any) error {
	return in.errorAt("line "+strconv.Itoa(line), format, args...)
}

func (in *Input) errorAt(place, format string, args ...any) error {
	return &Error{File: in.name, Place: place, Err: fmt.Errorf(format, args...)}
}

// claim makes an Error of any error that is not one yet.
func (in *Input) claim(err error) error {
	if _, ok := errors.AsType[*Error](err); ok || err == nil {
		return err
	}
	return in.Errorf("%w", err)
}

// failure describes an error of the stream itself.
func (in *Input) failure(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return in.Errorf("the file is cut short: %w", io.ErrUnexpectedEOF)
	}
	return in.Errorf("%w", err)
}

// peek returns up to n bytes and leaves them unread. A failure comes again at the next read.
func (in *Input) peek(n int) []byte {
	start, _ := in.bytes.Peek(n)
	return start
}

func (in *Input) startsWith(magic string) bool { return string(in.peek(len(magic))) == magic }

// excerpt quotes a piece of a file, short enough for a one-line message.
func excerpt[T string | []byte](text T) string {
	const limit = 40
	if len(text) > limit {
		return strconv.Quote(strings.ToValidUTF8(string(text[:limit]), "") + "...")
	}
	return strconv.Quote(string(text))
}

// fill reads until p is full. Unlike io.ReadFull, it keeps a clean end apart from a gzip stream cut short.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}
