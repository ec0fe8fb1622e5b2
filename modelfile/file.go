// Package modelfile saves and loads models of every kind in one format: the safetensors layout,
// with a version and a checksum in its metadata.
//
// A model stores its arrays and settings in a [File], and reads them back by name. The getters
// return zero values after a failure and record the first error for [File.Err], so one check covers them all.
package modelfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
)

var (
	// ErrCorrupt is wrapped by errors for bytes that are not a complete, unmodified model file.
	ErrCorrupt = errors.New("not a valid model file")
	// ErrNotModel is the ErrCorrupt of bytes that lack a model file's signature.
	ErrNotModel = fmt.Errorf("%w: hinge's header is missing", ErrCorrupt)
	// ErrVersion is wrapped by errors for a file in a format that this version does not know.
	ErrVersion = errors.New("unknown model file version")
	// ErrKind is wrapped by errors for a model of another kind than the one expected.
	ErrKind = errors.New("wrong kind of model")
)

// File is the content of a model file. It is not safe for concurrent use.
type File struct {
	kind     string
	version  int
	settings map[string]string
	tensors  map[string]tensor
	err      error
	// isBorrowed is set if the arrays alias the argument of Parse.
	isBorrowed bool
}

// New returns an empty file for a model of the given kind, such as "multiclass".
func New(kind string) *File {
	return &File{kind: kind, version: currentVersion, settings: map[string]string{}, tensors: map[string]tensor{}}
}

// Kind returns the kind of model that f holds.
func (f *File) Kind() string { return f.kind }

// Version returns the format version of the file that f was read from. Bytes always writes the latest version.
func (f *File) Version() int { return f.version }

// Settings yields the name and the JSON text of all that PutJSON stored, in order of name.
func (f *File) Settings() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for _, name := range slices.Sorted(maps.Keys(f.settings)) {
			if !yield(name, f.settings[name]) {
				return
			}
		}
	}
}

// Err returns the first failure of any method that has no error result.
func (f *File) Err() error { return f.err }

// Expect fails unless f holds a model of the given kind.
func (f *File) Expect(kind string) {
	if f.kind != kind {
		f.recordError(fmt.Errorf("%w: the file holds %q, not %q", ErrKind, f.kind, kind))
	}
}

// Require fails with ErrCorrupt unless ok. Models use it to check that their arrays are consistent.
func (f *File) Require(ok bool, format string, args ...any) {
	if !ok {
		f.recordError(newCorruptError(format, args...))
	}
}

// Has reports whether f holds an array or settings of that name.
func (f *File) Has(name string) bool {
	_, isTensor := f.tensors[name]
	_, isSetting := f.settings[name]
	return isTensor || isSetting
}

// PutJSON stores small settings. JSON holds neither NaN and Inf nor arbitrary bytes,
// so users' names belong in PutStrings.
func (f *File) PutJSON(name string, value any) {
	text, err := json.Marshal(value)
	if err == nil && (!isValidName(name) || isReserved(name)) {
		err = errors.New("the name is empty, reserved or not UTF-8")
	}
	if err != nil {
		f.recordError(fmt.Errorf("settings %q: %w", name, err))
		return
	}
	f.settings[name] = string(text)
}

// JSON reads the settings that PutJSON stored into the value that dst points to.
func (f *File) JSON(name string, dst any) {
	text, ok := f.settings[name]
	f.Require(ok, "missing settings %q", name)
	if f.err == nil {
		err := json.Unmarshal([]byte(text), dst)
		f.Require(err == nil, "settings %q: %v", name, err)
	}
}

func (f *File) recordError(err error) {
	if f.err == nil {
		f.err = err
	}
}

func newCorruptError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}
