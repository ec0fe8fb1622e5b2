package matrix

// MaxValuesPerCall is the maximum number of values that one assembly call, or one copy, processes. Neither can be
// preempted, and this many values take a few microseconds even from main memory.
const MaxValuesPerCall = 1 << 14

// SplitEvenly divides n into partCount parts of partSize each; only the last may be shorter. partSize is divisible by multiple,
// and is at most max(limit, multiple).
func SplitEvenly(n, limit, multiple int) (partSize, partCount int) {
	limit = max(limit/multiple, 1) * multiple
	if n <= limit {
		return RoundUp(max(n, 1), multiple), min(n, 1)
	}
	partSize = RoundUp(CeilDiv(n, CeilDiv(n, limit)), multiple)
	return partSize, CeilDiv(n, partSize)
}

// CeilDiv returns n/divisor, rounded up.
func CeilDiv(n, divisor int) int { return (n + divisor - 1) / divisor }

// RoundUp returns the smallest integer ≥ n that is divisible by multiple.
func RoundUp(n, multiple int) int { return CeilDiv(n, multiple) * multiple }
