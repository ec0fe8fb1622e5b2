package memory

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// getFreeAddressSpace returns the bytes left under ulimit -v and -d. The runtime never unmaps addresses, and its idle ranges
// are fragmented, so they count as used.
func getFreeAddressSpace() float64 {
	const arena = 64 << 20 // the runtime maps this much at a time
	var mapped, data, skipped float64
	pages, _ := os.ReadFile("/proc/self/statm") // without it, the limits count in full
	_, _ = fmt.Sscan(string(pages), &mapped, &skipped, &skipped, &skipped, &skipped, &data)
	freeBytes := math.Inf(1)
	for resource, used := range map[int]float64{unix.RLIMIT_AS: mapped, unix.RLIMIT_DATA: data} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			freeBytes = min(freeBytes, float64(limit.Cur)-used*float64(os.Getpagesize())-2*arena)
		}
	}
	return freeBytes
}
