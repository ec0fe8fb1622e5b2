package metric

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hinge/hinge"
)

// HoldOut selects the data that is held out of training for validation.
type HoldOut int

const (
	// HoldAuto is HoldPairs for pairs, HoldClasses if 20 or more classes have at least two rows, and otherwise HoldRows.
	HoldAuto HoldOut = iota
	// HoldClasses holds out whole classes, for a projection that will be applied to unseen classes.
	HoldClasses
	// HoldRows holds out some rows of each class, for a projection that will be applied to the training classes.
	HoldRows
	// HoldPairs holds out some queries with all their pairs.
	HoldPairs
	// HoldNothing validates on the training rows, or on Options.Validation. It also applies to data too small to split.
	HoldNothing
)

var holdOutNames = []string{HoldAuto: "auto", HoldClasses: "classes", HoldRows: "rows", HoldPairs: "pairs", HoldNothing: "nothing"}

// String returns auto, classes, rows, pairs or nothing.
func (h HoldOut) String() string {
	if h < HoldAuto || h > HoldNothing {
		return fmt.Sprintf("HoldOut(%d)", int(h))
	}
	return holdOutNames[h]
}

// UnmarshalText parses a name that String returns.
func (h *HoldOut) UnmarshalText(text []byte) error {
	i := slices.Index(holdOutNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown hold-out mode %q: expected one of %s", text, strings.Join(holdOutNames, ", "))
	}
	*h = HoldOut(i)
	return nil
}

const (
	minOpenSetClassCount = 20
	// 1/holdOutDivisor of the data is held out, up to about maxQueryCount queries. With fewer than minQueryCount,
	// no difference is significant, so nothing is held out.
	holdOutDivisor, maxQueryCount, minQueryCount = 4, 1500, 6
	// maxQueriesPerClass prevents one large class from dominating a score.
	maxQueriesPerClass = 100
)

// subset is a list of dataset rows, with a sampler whose row indices refer to that list.
type subset struct {
	rows    []int
	sampler *Sampler
}

// dataSplit is a dataset with its training and validation parts.
type dataSplit struct {
	x          dataset
	heldOut    HoldOut
	full       subset
	training   subset
	validation Validation
	// isOpenSet is set if the projection is for classes or queries that do not occur in training.
	isOpenSet bool
}

// splitLabeled holds out classes or rows.
func splitLabeled(x dataset, labels []int, o Options) (s dataSplit, err error) {
	s = dataSplit{x: x, heldOut: o.HoldOut, full: subset{rows: makeRowRange(len(labels))}}
	s.full.sampler, err = NewSampler(labels, o.getSamplerOptions(o.Negatives))
	if err != nil {
		return s, err
	}
	source, rng := s.full.sampler.source.(*labelSource), rand.New(rand.NewPCG(o.Seed, 2))
	s.isOpenSet = o.HoldOut == HoldClasses || o.HoldOut != HoldRows && len(source.classIDs) >= minOpenSetClassCount
	var queries []int
	isHeldOut := make([]bool, len(labels))
	switch {
	case o.HoldOut == HoldPairs:
		return s, fmt.Errorf("HoldOut is %v, which requires pairs, not labels", o.HoldOut)
	case o.HoldOut == HoldClasses && len(source.classIDs) < 4:
		return s, fmt.Errorf("holding out classes requires at least 4 classes with two or more rows, got %d", len(source.classIDs))
	case s.isOpenSet:
		s.heldOut, queries = HoldClasses, source.holdOutClasses(rng, isHeldOut)
	default:
		s.heldOut, queries = HoldRows, source.holdOutRows(rng, isHeldOut)
	}
	s.training.rows = filterRows(len(labels), func(row int) bool { return !isHeldOut[row] })
	s.training.sampler, err = NewSampler(gatherValues(labels, s.training.rows), o.getSamplerOptions(nil))
	if err != nil || o.HoldOut == HoldNothing || len(queries) < minQueryCount ||
		countLabels(gatherValues(labels, queries))[labels[queries[0]]] == len(queries) { // all queries are in one class
		s.heldOut, queries = HoldNothing, source.sampleUnsplitQueries(rng)
	}
	s.validation = Validation{X: x.gatherRows(queries), Labels: gatherValues(labels, queries)}
	return s.applyValidationOptions(o), nil
}

// applyValidationOptions trains on the full data if o.Validation is set or nothing is held out.
func (s dataSplit) applyValidationOptions(o Options) dataSplit {
	if o.Validation != nil {
		s.validation = *o.Validation
	}
	if o.Validation != nil || s.heldOut == HoldNothing {
		s.heldOut, s.training = HoldNothing, s.full
	}
	return s
}

// sampleRows returns up to count rows of a class, without replacement.
func (c *labelSource) sampleRows(rng *rand.Rand, classID, count int) []int {
	rows := make([]int, len(c.getList(classID)))
	for i, row := range c.getList(classID) {
		rows[i] = int(row)
	}
	return sampleValues(rng, rows, count)
}

// holdOutClasses marks all rows of randomly selected classes in isHeldOut, and returns the validation queries among them.
func (c *labelSource) holdOutClasses(rng *rand.Rand, isHeldOut []bool) (queries []int) {
	for _, classID := range sampleValues(rng, c.classIDs, max(len(c.classIDs)/holdOutDivisor, 2)) {
		if len(queries) >= maxQueryCount {
			break
		}
		queries = append(queries, c.sampleRows(rng, classID, maxQueriesPerClass)...)
		for _, row := range c.getList(classID) {
			isHeldOut[row] = true
		}
	}
	return queries
}

// holdOutRows holds out two or more rows of each class that has at least four, so that both parts have positive pairs.
func (c *labelSource) holdOutRows(rng *rand.Rand, isHeldOut []bool) (queries []int) {
	fraction := min(1.0/holdOutDivisor, maxQueryCount/float64(len(isHeldOut)))
	for _, classID := range sampleValues(rng, c.classIDs, maxQueryCount/2) {
		if size := len(c.getList(classID)); size >= 4 {
			queries = append(queries, c.sampleRows(rng, classID, max(int(math.Round(fraction*float64(size))), 2))...)
		}
	}
	for _, row := range queries {
		isHeldOut[row] = true
	}
	return queries
}

// sampleUnsplitQueries returns validation queries for data that is not split: rows of up to minOpenSetClassCount
// classes, and singleton rows.
func (c *labelSource) sampleUnsplitQueries(rng *rand.Rand) []int {
	queries := c.sampleRows(rng, 0, maxQueriesPerClass)
	for _, classID := range sampleValues(rng, c.classIDs, minOpenSetClassCount) {
		queries = append(queries, c.sampleRows(rng, classID, maxQueriesPerClass)...)
	}
	return queries
}

// splitPairs holds out some of the query rows, which are the I of a pair.
func splitPairs(x dataset, pairs, negatives []hinge.Pair, o Options) (s dataSplit, err error) {
	s = dataSplit{x: x, heldOut: HoldPairs, full: subset{rows: makeRowRange(x.countRows())}, isOpenSet: true}
	if o.HoldOut == HoldClasses || o.HoldOut == HoldRows {
		return s, fmt.Errorf("HoldOut is %v, which requires labels: training on pairs can only hold out pairs", o.HoldOut)
	}
	s.full.sampler, err = NewPairSampler(x.countRows(), pairs, o.getSamplerOptions(negatives))
	if err != nil {
		return s, err
	}
	source, rng := s.full.sampler.source.(*pairSource), rand.New(rand.NewPCG(o.Seed, 2))
	isQuery, isItem := make([]bool, x.countRows()), make([]bool, x.countRows())
	for _, p := range pairs {
		if p.I != p.J {
			isQuery[p.I], isItem[p.J] = true, true
		}
	}
	queryRows := filterRows(x.countRows(), func(row int) bool { return isQuery[row] })
	isBipartite := !slices.ContainsFunc(queryRows, func(row int) bool { return isItem[row] })
	queries := sampleValues(rng, queryRows, min(len(queryRows)/holdOutDivisor, maxQueryCount))
	s.training, err = source.excludeQueries(queries, pairs, negatives, o)
	if err != nil || o.HoldOut == HoldNothing || len(queries) < minQueryCount {
		s.heldOut, queries = HoldNothing, sampleValues(rng, queryRows, maxQueryCount)
	}
	s.validation = source.buildValidation(x, queries, isBipartite, rng)
	return s.applyValidationOptions(o), nil
}

// excludeQueries returns the subset that remains after removing queries, and the rows that are paired only with them.
func (g *pairSource) excludeQueries(queries []int, pairs, negatives []hinge.Pair, o Options) (remaining subset, err error) {
	const removed = -1
	newIndices := make([]int, len(g.starts)-1)
	for _, query := range queries {
		newIndices[query] = removed
	}
	remaining.rows = filterRows(len(newIndices), func(row int) bool {
		return newIndices[row] != removed &&
			(len(g.getList(row)) == 0 || slices.ContainsFunc(g.getList(row), func(partner int32) bool { return newIndices[partner] != removed }))
	})
	for row := range newIndices {
		newIndices[row] = removed
	}
	for index, row := range remaining.rows {
		newIndices[row] = index
	}
	reindexPairs := func(pairs []hinge.Pair) (kept []hinge.Pair) {
		for _, p := range pairs {
			if i, j := newIndices[p.I], newIndices[p.J]; i != removed && j != removed {
				kept = append(kept, hinge.Pair{I: i, J: j})
			}
		}
		return kept
	}
	remaining.sampler, err = NewPairSampler(len(remaining.rows), reindexPairs(pairs), o.getSamplerOptions(reindexPairs(negatives)))
	return remaining, err
}

// buildValidation returns a retrieval task in which each query must find its partners, in a gallery of the partners
// and explicit negatives of all queries. Unless isBipartite is set, the gallery also contains the queries.
func (g *pairSource) buildValidation(x dataset, queries []int, isBipartite bool, rng *rand.Rand) Validation {
	var gallery []int
	galleryIndices := map[int]int{}
	addToGallery := func(row int) {
		if _, found := galleryIndices[row]; !found {
			galleryIndices[row] = len(gallery)
			gallery = append(gallery, row)
		}
	}
	for i := 0; i < len(queries) && !isBipartite; i++ {
		addToGallery(queries[i])
	}
	const rowsPerQuery = 4
	maxRowsPerList := max(rowsPerQuery*maxQueryCount/len(queries), 1)
	for _, query := range queries {
		for _, rows := range [][]int32{g.getList(query), g.explicitNegatives.getList(query)} {
			for index := range min(len(rows), maxRowsPerList) {
				if len(rows) > maxRowsPerList {
					index = rng.IntN(len(rows))
				}
				addToGallery(int(rows[index]))
			}
		}
	}
	v := Validation{X: x.gatherRows(gallery)}
	if isBipartite {
		v.X, v.Gallery = x.gatherRows(queries), v.X
	}
	for i, query := range queries {
		for _, partner := range g.getList(query) {
			if index, found := galleryIndices[int(partner)]; found {
				v.Pairs = append(v.Pairs, hinge.Pair{I: i, J: index})
			}
		}
	}
	return v
}
