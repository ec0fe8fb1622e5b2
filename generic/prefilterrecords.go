package generic

// PrefilterRecords marks, for each of Lanes queries, the records to reject: those with score + w·slack < limit.
func PrefilterRecords(marks []uint32, queryTerms []float32, strip, records []uint32, _ []int32, rows, words, chunkWords int, _, _ bool) {
	clear(marks[:rows/32*Lanes])
	for j := range rows {
		record := records[j*(words+prefilterTermCount):]
		for i := range Lanes {
			product, lane := int32(0), 2*i%Lanes+2*i/Lanes
			for k, word := range record[:words] {
				product += dotInt8(word, strip[2*((k/chunkWords+1+k/2)*Lanes+i)+k%2])
			}
			score, slack := scoreRow(product, queryTerms[lane], record[words:], 1)
			if score+queryTerms[Lanes+lane]*slack < queryTerms[2*Lanes+lane] {
				marks[j/32*Lanes+lane] |= 1 << (j % 32)
			}
		}
	}
}
