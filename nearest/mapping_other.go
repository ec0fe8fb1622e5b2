//go:build !unix

package nearest

import "os"

// mapFile returns no mapping, so that the caller reads the file. Windows could map it, but a mapped file cannot be replaced there.
func mapFile(*os.File, int) (*mapping, error) { return nil, nil }
