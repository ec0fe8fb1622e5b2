package generic

// ScatterAddRows adds value[k]·x to the row at rows[index[k]·stride], for every k.
func ScatterAddRows(rows []float32, stride int, index []int32, value, x []float32) {
	for k, rowIndex := range index {
		AddScaledVector(rows[int(rowIndex)*stride:], x, value[k])
	}
}
