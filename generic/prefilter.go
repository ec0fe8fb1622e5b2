package generic

import "math"

// ByteBias is the offset added to each byte of a row's codes.
const ByteBias = 0

// prefilterTermCount is the number of float32 terms after a row's code words: step, base and slack.
const prefilterTermCount = 3

// dotInt8 returns the dot product of the four int8 values in a and the four in b.
func dotInt8(a, b uint32) (product int32) {
	for shift := 0; shift < 32; shift += 8 {
		product += int32(int8(a>>shift)) * int32(int8(b>>shift))
	}
	return product
}

// getPanelRow returns the suffix of panels that starts at row j's first word. The row's words are PanelWidth apart.
func getPanelRow(panels []uint32, j, words int) []uint32 {
	return panels[j/PanelWidth*(words+prefilterTermCount)*PanelWidth+j%PanelWidth:]
}

// scoreRow returns step·product + u·base, and slack. terms holds step, base and slack, stride apart.
func scoreRow(product int32, u float32, terms []uint32, stride int) (score, slack float32) {
	step, base := math.Float32frombits(terms[0]), math.Float32frombits(terms[stride])
	return step*float32(product) + u*base, math.Float32frombits(terms[2*stride])
}

// PrefilterStrip marks, for each of StripRows queries, the rows to reject: those with score + w·slack < limit.
// With a ByteBias of 0 every sum starts from 0, and fits in an int32.
func PrefilterStrip(marks []uint64, marksStride int, queryTerms []float32, strip, panels, _ []uint32, _ []int32, panelCount, words, chunkWords int, _ bool) {
	for i := range StripRows {
		u, w, limit := queryTerms[prefilterTermCount*i], queryTerms[prefilterTermCount*i+1], queryTerms[prefilterTermCount*i+2]
		for j := range panelCount * PanelWidth {
			row, product := getPanelRow(panels, j, words), int32(0)
			for k := range words {
				product += dotInt8(row[k*PanelWidth], strip[(k/chunkWords+1+k)*StripRows+i])
			}
			score, slack := scoreRow(product, u, row[words*PanelWidth:], PanelWidth)
			setMark(marks[i*marksStride:], j, score+w*slack < limit)
		}
	}
}

// ScorePanels scores each row of panels for one query, copies its slack to slacks, and sets marks as MarkScores does.
func ScorePanels(marks []uint64, scores, slacks []float32, query, panels []uint32, rows, words int, initialSum int32, u, w, limit float32, nibbles, _ bool) {
	const nibbleMask = 0x0f0f0f0f
	for j := range rows {
		row, product := getPanelRow(panels, j, words), initialSum
		for k := range words {
			if word := row[k*PanelWidth]; nibbles {
				product += 2 * (dotInt8(word&nibbleMask, query[k]) + dotInt8(word>>4&nibbleMask, query[words+k]))
			} else {
				product += dotInt8(word, query[k])
			}
		}
		score, slack := scoreRow(product, u, row[words*PanelWidth:], PanelWidth)
		scores[j%len(scores)], slacks[j%len(scores)] = score, slack
		setMark(marks, j, score+w*slack < limit)
	}
}

// PackRecords transposes PanelWidth records of recordWords words into a panel.
func PackRecords(panel, records []uint32, recordWords int) {
	for index, word := range records[:PanelWidth*recordWords] {
		panel[index%recordWords*PanelWidth+index/recordWords] = word
	}
}

// MarkScores sets bit j of marks to whether scores[j] + w·slacks[j] < limit.
func MarkScores(marks []uint64, scores, slacks []float32, w, limit float32) {
	for j, score := range scores {
		setMark(marks, j, score+w*slacks[j] < limit)
	}
}

// PrefilterCandidates compacts candidates to those for which score + w·slack < limit is false, and returns their count.
func PrefilterCandidates(candidates []int32, query, records []uint32, initialSum int32, u, w, limit float32, _ bool) (keptCount int) {
	for _, candidate := range candidates {
		record, product := records[int(candidate)*(len(query)+prefilterTermCount):], initialSum
		for k, word := range query {
			product += dotInt8(record[k], word)
		}
		if score, slack := scoreRow(product, u, record[len(query):], 1); !(score+w*slack < limit) {
			candidates[keptCount] = candidate
			keptCount++
		}
	}
	return keptCount
}
