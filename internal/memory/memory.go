// Package memory rejects a job that would exceed the memory limits, since a failed allocation terminates a Go program.
package memory

import (
	"fmt"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// minCheckedBytes is the size below which querying the system costs more than it can save.
const minCheckedBytes = 16 << 20

// BeforeRejecting runs before Check's final measurement, in which uncollected garbage counts as used.
// A program that owns its process may set it to runtime.GC during initialisation; the library never forces a collection.
var BeforeRejecting = func() {}

// Check returns an error unless the process can allocate that many more bytes.
// The job is the subject of "... needs 16 GB of memory". A float64 lets a caller multiply without overflow.
func Check(job string, bytes float64) error {
	if bytes < minCheckedBytes || bytes <= getAvailableBytes() {
		return nil
	}
	BeforeRejecting()
	if available := getAvailableBytes(); bytes > available {
		return fmt.Errorf("%s needs %s of memory, but only %s is available", job, formatBytes(bytes), formatBytes(max(available, 0)))
	}
	return nil
}

// SetSoftLimit lowers the runtime's soft memory limit to fit the system's, so that the heap does not double near it.
func SetSoftLimit() {
	const fraction = 0.9
	limit := min(fraction*(getAvailableBytes()+getUsedBytes()), math.MaxInt64/2)
	debug.SetMemoryLimit(min(int64(limit), debug.SetMemoryLimit(-1)))
}

func getAvailableBytes() float64 {
	return min(getMemoryLimit()-getUsedBytes(), getFreeAddressSpace())
}

// getMemoryLimit returns the minimum of physical memory, the cgroup's limit and the range of an int.
var getMemoryLimit = sync.OnceValue(func() float64 {
	limit := float64(math.MaxInt)
	for _, queryLimit := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := queryLimit(); err == nil {
			limit = min(limit, float64(bytes))
		}
	}
	return limit
})

// getUsedBytes returns the memory that the runtime has mapped and cannot reuse for a new allocation.
func getUsedBytes() float64 {
	idle := readMetric("/memory/classes/heap/free:bytes") + readMetric("/memory/classes/heap/released:bytes")
	return readMetric("/memory/classes/total:bytes") - idle
}

func readMetric(name string) float64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}

func formatBytes(bytes float64) string {
	units := []string{"MB", "GB", "TB", "PB"}
	size := bytes / 1e6
	for size >= 999.5 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", size, units[0])
}
