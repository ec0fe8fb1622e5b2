//go:build !race

package guard

// Race reports whether the race detector is on. It makes sync.Pool drop items, and so allocate.
const Race = false
