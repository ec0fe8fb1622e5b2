package format

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hinge/hinge/internal/partition"
	"github.com/hinge/hinge/model/forest"
)

// Pairs is the content of a file of pairs. Its lists have an entry for each document.
type Pairs struct {
	Grouping
	Names    []string
	Graphs   []forest.Graph
	Clusters [][]int    // what the +1 pairs connect; nil unless Options.Labelled
	Items    [][]string // each item's name in the file
}

// ReadPairs reads the coreference format of Yu and Joachims, whose lines are
//
//	±1 index:value ... # document i j
//
// A label of 0 means −1. A document's items are the names that occur in its pairs, which need not be adjacent.
// A name is any word. Whole numbers are compared by value, so 07 is 7.
func ReadPairs(in *Input, o Options) (*Pairs, error) {
	o.Comments = true
	d, err := ReadSVMLight(in, o)
	if err != nil {
		return nil, err
	}
	documents, ends := make([]string, d.Rows()), make([][2]string, d.Rows())
	for row, comment := range d.Comments {
		var ok bool
		if documents[row], ends[row], ok = parsePairComment(comment); !ok {
			return nil, d.RowErrorf(row, "the comment is %s, want \"# document i j\" with two different items", excerpt(comment))
		}
	}
	d.Comments = nil

	p := &Pairs{Grouping: Grouping{groupRows(documents), d}}
	for _, rows := range p.Rows {
		pairs, items := numberItems(ends, rows)
		graph := forest.Graph{Items: len(items), Pairs: pairs, Sparse: gatherSparse(d.Sparse, rows)}
		p.Names, p.Graphs, p.Items = append(p.Names, documents[rows[0]]), append(p.Graphs, graph), append(p.Items, items)
		if o.Labelled {
			clusters, err := closure(d, rows, graph)
			if err != nil {
				return nil, err
			}
			p.Clusters = append(p.Clusters, clusters)
		}
	}
	return p, nil
}

func parsePairComment(comment string) (document string, ends [2]string, ok bool) {
	for _, side := range []int{1, 0} {
		blank := strings.LastIndexAny(comment, " \t")
		if blank < 0 {
			return "", ends, false
		}
		item := comment[blank+1:]
		if strings.IndexAny(item, "0+") == 0 {
			if number, err := strconv.ParseInt(item, 10, 64); err == nil {
				item = strconv.FormatInt(number, 10)
			}
		}
		ends[side], comment = item, strings.TrimSpace(comment[:blank])
	}
	return comment, ends, ends[0] != ends[1]
}

// numberItems counts a document's items from 0, in order of first appearance.
func numberItems(ends [][2]string, rows []int) (pairs []forest.Pair, items []string) {
	places := map[string]int32{}
	place := func(item string) int32 {
		at, seen := places[item]
		if !seen {
			at, items = int32(len(items)), append(items, item)
			places[item] = at
		}
		return at
	}
	pairs = make([]forest.Pair, len(rows))
	for at, row := range rows {
		pairs[at] = forest.Pair{I: place(ends[row][0]), J: place(ends[row][1])}
	}
	return pairs, items
}

func closure(d *Data, rows []int, graph forest.Graph) ([]int, error) {
	var sets partition.DisjointSets
	sets.Reset(graph.Items)
	linked := make([]bool, len(rows))
	for at, row := range rows {
		switch classKey(d.Labels[row]) {
		case "1":
			linked[at] = true
			sets.Union(graph.Pairs[at].I, graph.Pairs[at].J)
		case "-1", "0":
		default:
			return nil, d.RowErrorf(row, "the label is %s, want +1 or -1", excerpt(d.Labels[row]))
		}
	}
	clusters := sets.AppendLabels(nil)
	for at, pair := range graph.Pairs {
		if !linked[at] && clusters[pair.I] == clusters[pair.J] {
			return nil, d.RowErrorf(rows[at], "the label parts two items that +1 pairs connect: label every pair within a cluster +1")
		}
	}
	return clusters, nil
}

// WritePairs writes a graph with sparse features and its true clusters as ReadPairs reads them, with items
// and indices from 1. Documents are told apart by name, in which any run of white space becomes '_'.
func WritePairs(w io.Writer, document string, g forest.Graph, clusters []int) error {
	if document = strings.Join(strings.Fields(document), "_"); document == "" {
		return fmt.Errorf("a document of %d pairs has no name", len(g.Pairs))
	}
	if g.Sparse.Rows() != len(g.Pairs) || len(clusters) != g.Items {
		return fmt.Errorf("%s: %d sparse rows for %d pairs, and %d labels for %d items", document, g.Sparse.Rows(), len(g.Pairs), len(clusters), g.Items)
	}
	out := bufio.NewWriter(w)
	var line []byte
	for at, pair := range g.Pairs {
		line = append(line[:0], "-1"...)
		if clusters[pair.I] == clusters[pair.J] {
			line[0] = '+'
		}
		index, value := g.Sparse.Row(at)
		for k, col := range index {
			line = strconv.AppendInt(append(line, ' '), int64(col)+1, 10)
			line = strconv.AppendFloat(append(line, ':'), float64(value[k]), 'g', -1, 32)
		}
		line = fmt.Appendf(line, " # %s %d %d\n", document, pair.I+1, pair.J+1)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
