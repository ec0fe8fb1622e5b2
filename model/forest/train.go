package forest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/partition"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
)

const (
	defaultPenalty = 0.5
	defaultTol     = 0.01
)

// Options configures training. The zero value is valid, and Tol defaults to 0.01.
//
// If C is set, it applies to the unscaled features. Otherwise C and the feature scaling are selected on held-out
// graphs, by the mean F1 of MUC and B³. The model takes unscaled features in both cases.
type Options struct {
	hinge.LatentOptions
	// Penalty is r, the loss for a link between two true clusters; a missed link has loss 1.
	// A larger value favours precision. The default is 0.5.
	Penalty float64
	// NoBias omits each pair's constant feature.
	NoBias bool
	// WarmStart, if not nil, provides the initial weights.
	WarmStart *Model
}

// Train fits a model to graphs and their true clusters: clusters[g][i] is the label, an arbitrary int, of item i of graph g.
// opts.ExampleWeights, if set, has one weight for each graph.
// After cancellation the model may be that of the best trial; see [hinge.Choice.SelectLatentResult].
func Train(ctx context.Context, graphs []Graph, clusters [][]int, opts Options) (*Model, hinge.LatentResult, error) {
	m, result, err := trainModel(ctx, graphs, clusters, opts)
	if err != nil {
		return nil, result, fmt.Errorf("forest: %w", err)
	}
	return m, result, nil
}

func trainModel(ctx context.Context, graphs []Graph, clusters [][]int, opts Options) (_ *Model, result hinge.LatentResult, err error) {
	problems, err := newProblems(graphs, clusters, opts)
	if err != nil {
		return nil, result, err
	}
	opts.Tol = cmp.Or(opts.Tol, defaultTol)
	choice, err := hinge.Tune(ctx, newSearch(problems, clusters, opts.MaxRounds), opts.TrainOptions)
	if err != nil {
		return nil, result, err
	}
	p := problems[choice.Variant]
	opts.TrainOptions = choice.Options
	if opts.WarmStart != nil {
		opts.Start, err = p.design.ImportWeights(opts.WarmStart.weights)
		if err != nil {
			return nil, result, err
		}
	}
	result, err = p.trainLatent(ctx, opts.LatentOptions)
	if err != nil {
		return nil, result, err
	}
	result, variant, err := choice.SelectLatentResult(ctx, result)
	if err != nil {
		return nil, result, err
	}
	return &Model{
		weights:  problems[variant].design.ExportWeights(result.Weights),
		settings: settings{C: result.C, Penalty: p.penalty, Bias: !opts.NoBias},
	}, result, nil
}

// trainLatent runs hinge.TrainLatent. It returns hinge.ErrDegenerate if an uncancelled run predicts no link on any training graph.
func (p *problem) trainLatent(ctx context.Context, opts hinge.LatentOptions) (hinge.LatentResult, error) {
	p.exampleWeights = opts.ExampleWeights
	result, err := hinge.TrainLatent(ctx, p, opts)
	if err == nil && result.Stop != hinge.Cancelled && !p.predictsAnyLink(result.Weights) {
		err = fmt.Errorf("%w: the model links no training pair; try a larger C, a smaller penalty or better features", hinge.ErrDegenerate)
	}
	return result, err
}

// newSearch returns the hyperparameter search, with one variant for each problem. The baseline predicts only singletons.
func newSearch(problems []*problem, clusters [][]int, maxRounds int) hinge.Search {
	// scoreLinks returns the mean F1 of the connected components of links, weighted by the item count of graph i.
	scoreLinks := func(i int, links []int) (score, maxScore float64) {
		e := &problems[0].examples[i]
		var sets partition.DisjointSets
		sets.Reset(e.itemCount)
		for _, link := range links {
			sets.Union(e.pairs[link].I, e.pairs[link].J)
		}
		var scorer Scorer
		_ = scorer.Add(clusters[i], sets.AppendLabels(nil)) // both have a label for each item
		return scorer.Mean() * float64(e.itemCount), float64(e.itemCount)
	}
	search := hinge.Search{
		Examples: len(clusters), Rows: problems[0].design.Rows.Len(), Measure: "mean F1",
		Baseline: func(i int) (score, maxScore float64) { return scoreLinks(i, nil) },
	}
	for _, p := range problems {
		search.Variants = append(search.Variants, hinge.Variant{
			Scaling: p.design.Scaling, C: p.design.C,
			Train: func(ctx context.Context, o hinge.TrainOptions) (hinge.TrainResult, error) {
				result, err := p.trainLatent(ctx, hinge.LatentOptions{TrainOptions: o, MaxRounds: maxRounds})
				return result.TrainResult, err
			},
			Score: func(w []float32, i int) (score, maxScore float64) {
				return scoreLinks(i, p.Predict(w, i, output{}).links)
			},
		})
	}
	return search
}

// newProblems validates the training data and returns a problem for each candidate feature scaling.
func newProblems(graphs []Graph, clusters [][]int, opts Options) ([]*problem, error) {
	penalty := cmp.Or(opts.Penalty, defaultPenalty)
	if !(penalty > 0) || penalty > math.MaxFloat32 {
		return nil, fmt.Errorf("Options.Penalty is %v, expected a positive number within the float32 range", penalty)
	}
	if len(clusters) != len(graphs) {
		return nil, fmt.Errorf("%w: %d clusterings for %d graphs", kernels.ErrShape, len(clusters), len(graphs))
	}
	rows, err := joinFeatureRows(graphs)
	if err != nil {
		return nil, err
	}
	examples, firstRow := make([]example, len(graphs)), 0
	for i, g := range graphs {
		if len(clusters[i]) != g.Items {
			return nil, fmt.Errorf("graph %d: %w: %d cluster labels for %d items", i, kernels.ErrShape, len(clusters[i]), g.Items)
		}
		examples[i] = newExample(g, clusters[i], firstRow)
		firstRow += len(g.Pairs)
	}
	if !slices.ContainsFunc(examples, func(e example) bool { return e.requiredLinks > 0 }) {
		return nil, errors.New("no candidate pair has both items in the same true cluster")
	}
	designs, err := design.NewDesigns(rows, 1, !opts.NoBias, opts.TrainOptions)
	var problems []*problem
	for _, d := range designs {
		problems = append(problems, &problem{design: d, examples: examples, penalty: penalty})
	}
	return problems, err
}

func newExample(g Graph, clusters []int, firstRow int) example {
	e := example{itemCount: g.Items, pairs: g.Pairs, isWithinCluster: make([]bool, len(g.Pairs)), firstRow: firstRow}
	var sets partition.DisjointSets
	sets.Reset(g.Items)
	for pairIndex, pair := range g.Pairs {
		e.isWithinCluster[pairIndex] = clusters[pair.I] == clusters[pair.J]
		if e.isWithinCluster[pairIndex] && sets.Union(pair.I, pair.J) {
			e.requiredLinks++
		}
	}
	return e
}

func (p *problem) predictsAnyLink(w []float32) bool {
	for i := range p.examples {
		if len(p.Predict(w, i, output{}).links) > 0 {
			return true
		}
	}
	return false
}
