package generic

import "math"

const tableBits = 6

// exp2Table holds 2^(i/64).
var exp2Table = func() (table [1 << tableBits]float64) {
	for i := range table {
		table[i] = math.Exp2(float64(i) / (1 << tableBits))
	}
	return table
}()

// computeExp2 returns 2^x for x ≤ 127 within 3e-8, or 0 if the result is below float32's normal range.
func computeExp2(x float64) float64 {
	if x < -126 {
		return 0
	}
	const offset = 128 << tableBits // keeps the value positive, so that conversion to int32 rounds down
	scaled := x * (1 << tableBits)
	steps := int32(scaled + (offset + 0.5))
	r := (scaled - float64(steps-offset)) * (math.Ln2 / (1 << tableBits))
	power := math.Float64frombits(uint64(steps>>tableBits+1023-128) << 52)
	return power * exp2Table[steps&(1<<tableBits-1)] * (1 + r + 0.5*r*r)
}

// SumExpVector returns maxValue, the maximum of x and −MaxFloat32, and Σ 2^((x[i] − maxValue)·rate).
func SumExpVector(x []float32, rate, _ float32) (maxValue float32, sum float64) {
	maxValue = -math.MaxFloat32
	for _, v := range x {
		if v > maxValue {
			maxValue = v
		}
	}
	for _, v := range x {
		sum += computeExp2((float64(v) - float64(maxValue)) * float64(rate))
	}
	return maxValue, sum
}

// ComputeExp sets dst[i] = 2^((x[i] − maxValue)·rate)·factor.
func ComputeExp(dst, x []float32, maxValue, rate, _, factor float32) {
	for i, v := range x {
		dst[i] = float32(computeExp2((float64(v)-float64(maxValue))*float64(rate)) * float64(factor))
	}
}

// ComputeExpShort is ComputeExp. The two differ only in assembly.
func ComputeExpShort(dst, x []float32, maxValue, rate, floor, factor float32) {
	ComputeExp(dst, x, maxValue, rate, floor, factor)
}

// ComputeLogSumExpLanes sets dst to the log-sum-exp of each of the Lanes columns of x.
func ComputeLogSumExpLanes(dst []float64, x []float32, rate, _ float32, scale float64) {
	for lane := range Lanes {
		maxValue, sum := float32(-math.MaxFloat32), 0.0
		for i := lane; i < len(x); i += Lanes {
			if x[i] > maxValue {
				maxValue = x[i]
			}
		}
		for i := lane; i < len(x); i += Lanes {
			sum += computeExp2((float64(x[i]) - float64(maxValue)) * float64(rate))
		}
		dst[lane] = float64(maxValue)*scale + math.Log(sum)
		if sum == 0 {
			dst[lane] = math.NaN()
		}
	}
}
