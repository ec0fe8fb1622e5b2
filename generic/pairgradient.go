package generic

// AddBlockPairGradients applies AddPairGradient to each pair (i, j) of a block whose weight in w is not 0.
func AddBlockPairGradients(w []float32, spans []int32, aSums, bSums, a, b []float32, stride, cols int) {
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(w, spans, i)
		for j := start; j < len(row); j++ {
			if row[j] != 0 {
				AddPairGradient(aSums[i*stride:], bSums[j*stride:], a[i*stride:][:cols], b[j*stride:], row[j])
			}
		}
	}
}

// ComputeGroupSquaredDistances64 sets squares to the squared distances from four rows of a to b.
func ComputeGroupSquaredDistances64(squares, a []float64, stride int, b []float64) {
	for i := range 4 {
		var square float64
		for k, v := range a[i*stride:][:len(b)] {
			square += (v - b[k]) * (v - b[k])
		}
		squares[i] = square
	}
}

// AddGroupPairGradients64 is AddPairGradient in float64, between b and each of four rows of a.
func AddGroupPairGradients64(aSums, a []float64, stride int, bSum, b []float64, w0, w1, w2, w3 float64) {
	for i, weight := range [4]float64{w0, w1, w2, w3} {
		if weight != 0 {
			addPairGradient(aSums[i*stride:], bSum, a[i*stride:][:len(b)], b, weight)
		}
	}
}
