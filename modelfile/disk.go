package modelfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/hinge/hinge/internal/atomicfile"
)

// Save replaces the file at path atomically: a reader or a crash sees the old model or the new one.
// It fails, and leaves the old file unchanged, if the replacement cannot keep that file's owner and group.
func (f *File) Save(path string) error {
	data, err := f.Bytes()
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Load reads and checks the model file at path.
func Load(path string) (*File, error) {
	return loadFile(func(name string) (fs.File, error) { return os.Open(name) }, path)
}

// LoadFS is Load from a file system such as an embed.FS.
func LoadFS(fsys fs.FS, name string) (*File, error) { return loadFile(fsys.Open, name) }

func loadFile(open func(string) (fs.File, error), name string) (*File, error) {
	file, err := open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // opened read-only

	// The signature is checked first, so that a large file of another format is rejected without being read.
	var content bytes.Buffer
	if _, err := io.CopyN(&content, file, int64(checksumEnd)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := checkSignature(content.Bytes()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if info, err := file.Stat(); err == nil {
		content.Grow(int(min(max(info.Size(), 0), 1<<30)) + bytes.MinRead)
	}
	if _, err := content.ReadFrom(file); err != nil {
		return nil, err
	}
	f, err := Parse(content.Bytes())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.isBorrowed = false
	return f, nil
}
