//go:build goexperiment.simd && amd64

package main

import (
	"math"
	"simd/archsimd"

	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/kernels"
)

// getArchsimdPeer returns a plain simd/archsimd loop for metric, with no guard against overflow or underflow.
// It returns nil unless the active ISA is AVX-512 and metric is Euclidean or Dot.
// The loops are duplicated because a shared one would not be inlined, which would slow the peer.
func getArchsimdPeer(metric kernels.Metric) pairFunction {
	if isa.Active != isa.AVX512 {
		return nil
	}
	return map[kernels.Metric]pairFunction{kernels.Euclidean: computeArchsimdDistance, kernels.Dot: computeArchsimdDot}[metric]
}

func sumLanes(v archsimd.Float32x16) float32 {
	eight := v.GetLo().Add(v.GetHi())
	four := eight.GetLo().Add(eight.GetHi())
	four = four.ConcatAddPairs(four)
	return four.ConcatAddPairs(four).GetElem(0)
}

func computeArchsimdDistance(a, b []float32) float32 {
	var s, t archsimd.Float32x16
	for ; len(a) >= 32 && len(b) >= 32; a, b = a[32:], b[32:] {
		x := archsimd.LoadFloat32x16(a).Sub(archsimd.LoadFloat32x16(b))
		y := archsimd.LoadFloat32x16(a[16:]).Sub(archsimd.LoadFloat32x16(b[16:]))
		s, t = x.MulAdd(x, s), y.MulAdd(y, t)
	}
	for len(a) > 0 {
		x, n := archsimd.LoadFloat32x16Part(a)
		y, _ := archsimd.LoadFloat32x16Part(b)
		x = x.Sub(y)
		s, a, b = x.MulAdd(x, s), a[n:], b[n:]
	}
	sum := sumLanes(s.Add(t))
	archsimd.ClearAVXUpperBits()
	return float32(math.Sqrt(float64(sum)))
}

func computeArchsimdDot(a, b []float32) float32 {
	var s, t archsimd.Float32x16
	for ; len(a) >= 32 && len(b) >= 32; a, b = a[32:], b[32:] {
		s = archsimd.LoadFloat32x16(a).MulAdd(archsimd.LoadFloat32x16(b), s)
		t = archsimd.LoadFloat32x16(a[16:]).MulAdd(archsimd.LoadFloat32x16(b[16:]), t)
	}
	for len(a) > 0 {
		x, n := archsimd.LoadFloat32x16Part(a)
		y, _ := archsimd.LoadFloat32x16Part(b)
		s, a, b = x.MulAdd(y, s), a[n:], b[n:]
	}
	sum := sumLanes(s.Add(t))
	archsimd.ClearAVXUpperBits()
	return sum
}
