//go:build !unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
)

// On Windows a new file is owned by its creator and inherits its directory's access list, and a directory cannot be synced.

func copyOwnership(*os.File, fs.FileInfo) error { return nil }

func syncDirectory(string) error { return nil }

func duplicateDescriptor(int, string) (*os.File, error) { return nil, errors.ErrUnsupported }
