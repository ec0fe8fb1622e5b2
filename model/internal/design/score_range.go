package design

import "github.com/hinge/hinge/internal/vector"

// ScoreRange is Scores for outputs [first, first+len(dst)).
// For sparse rows, first and len(dst) must both be aligned by weightlayout.AlignLength.
func (d *Design) ScoreRange(dst, w []float32, i, first int) {
	bias, biasFeature := d.layout.GetBiases(w)[first:][:len(dst)], d.BiasFeature(i)
	index, value := d.Row(i)
	if d.Rows.IsSparse {
		vector.GatherRows(dst, bias, w[first:], d.layout.ColStride, index, value)
		biasFeature -= d.bias
	} else {
		dst = dst[:min(len(dst), d.Outputs()-first)]
		vector.MulMatVec(dst, w[d.layout.GetIndex(first, 0):], d.layout.OutputStride, value)
	}
	if biasFeature != 0 {
		vector.AddScaled(dst, bias[:len(dst)], biasFeature)
	}
}
