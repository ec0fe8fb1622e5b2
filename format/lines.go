package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line of text that is read, in bytes.
const MaxLine = 256 << 20

var errLongLine = fmt.Errorf("a line is longer than the limit of %d MiB", MaxLine>>20)

// text returns the input as text whose lines end in "\n". Without a byte order mark, other bytes pass unchanged.
func (in *Input) text() io.Reader {
	if in.decoded == nil {
		in.decoded = &newlines{r: &headroom{r: transform.NewReader(in.bytes, unicode.BOMOverride(transform.Nop))}}
	}
	return in.decoded
}

// sample returns the first lines of the text, whole unless there is only one, and leaves them unread.
func (in *Input) sample() (start []byte, err error) {
	if in.start == nil {
		in.start, err = in.readSample()
	}
	return in.start, err
}

func (in *Input) readSample() ([]byte, error) {
	const enoughLines, enoughBytes = 64, 8 << 20
	text := in.text()
	var start []byte
	for more := 16 << 10; bytes.Count(start, []byte{'\n'}) < enoughLines && len(start) < enoughBytes; more *= 2 {
		piece := make([]byte, more)
		n, err := fill(text, piece)
		start = append(start, piece[:n]...)
		if errors.Is(err, io.EOF) {
			in.decoded = bytes.NewReader(start)
			return start, nil
		}
		if err != nil {
			return nil, in.failure(err)
		}
	}
	in.decoded = io.MultiReader(bytes.NewReader(start), text)
	if end := bytes.LastIndexByte(start, '\n'); end >= 0 {
		return start[:end+1], nil
	}
	return start, nil
}

// newlines turns "\r\n" and "\r" into "\n".
type newlines struct {
	r       io.Reader
	afterCR bool
}

func (nl *newlines) Read(p []byte) (int, error) {
	n, err := fill(nl.r, p) // short reads would have a scanner search a long line again and again
	rest, kept := p[:n], 0
	for len(rest) > 0 {
		if nl.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, nl.afterCR = bytes.Cut(rest, []byte{'\r'})
		kept += copy(p[kept:], line)
		if nl.afterCR {
			p[kept] = '\n'
			kept++
		}
	}
	return kept, err
}

// Lines steps through the lines of a text input.
type Lines struct {
	in       *Input
	scanner  *bufio.Scanner
	number   int
	consumed int64
}

// Lines returns the input's lines, which may end in LF, CRLF or CR.
func (in *Input) Lines() *Lines {
	scanner := bufio.NewScanner(in.text())
	scanner.Buffer(make([]byte, bufferSize), MaxLine)
	return &Lines{in: in, scanner: scanner}
}

// Next moves to the next line. Once it returns false, check Err.
func (l *Lines) Next() bool {
	if l.in.outOfMemory != nil || !l.scanner.Scan() {
		return false
	}
	l.number++
	l.consumed += int64(len(l.Bytes())) + 1
	return true
}

// Bytes returns the line without its ending. It is valid until the next call of Next.
func (l *Lines) Bytes() []byte { return l.scanner.Bytes() }

// Number returns the line's number, from 1.
func (l *Lines) Number() int { return l.number }

// Errorf returns an Error about the line, or else the failure to read that may have spoilt it.
func (l *Lines) Errorf(format string, args ...any) error {
	if err := l.Err(); err != nil {
		return err
	}
	return l.in.LineErrorf(l.number, format, args...)
}

// Err returns the failure that ended the lines early, if any.
func (l *Lines) Err() error {
	switch err := l.scanner.Err(); {
	case err == nil:
		return l.in.outOfMemory
	case errors.Is(err, bufio.ErrTooLong):
		return l.in.LineErrorf(l.number+1, "%w", errLongLine)
	default:
		return l.in.failure(err)
	}
}
