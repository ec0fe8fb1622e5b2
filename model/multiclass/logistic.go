package multiclass

import (
	"context"
	"math"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/model/internal/classify"
	"github.com/hinge/hinge/model/internal/design"
)

// logisticCFactor approximates the ratio of the best C for the logistic loss to the best C for the hinge loss.
const logisticCFactor = 16

// configureLogisticSearch changes search to train with the logistic loss and to maximise the held-out log-likelihood.
func configureLogisticSearch(search *hinge.Search, problems []*classify.Problem, set *classify.TrainingSet) {
	classes := problems[0].Outputs()
	getCost := func(i int) float64 {
		if set.ClassCosts == nil {
			return 1
		}
		return set.ClassCosts[set.Labels[i]]
	}
	scores, gradient := make([]float32, weightlayout.AlignLength(classes)), make([]float32, weightlayout.AlignLength(classes))
	for v, problem := range problems {
		p := &logisticProblem{problem.Design, set.Labels, set.ClassCosts, slices.Repeat([]float32{1}, classes)}
		variant := &search.Variants[v]
		variant.C *= logisticCFactor
		variant.Train = func(ctx context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
			return hinge.TrainLogistic(ctx, p, opts)
		}
		variant.Score = func(w []float32, i int) (score, maxScore float64) {
			p.Scores(scores, w, i)
			return -p.LogLoss(gradient, scores, i), getCost(i)
		}
	}
	// The baseline predicts the weighted class priors.
	classTotals, total := make([]float64, classes), 0.0
	for i, label := range set.Labels {
		weight := getCost(i)
		if i < len(set.Options.ExampleWeights) {
			weight *= set.Options.ExampleWeights[i]
		}
		classTotals[label] += weight
		total += weight
	}
	search.Measure = "log_likelihood"
	search.Baseline = func(i int) (score, maxScore float64) {
		return getCost(i) * math.Log(classTotals[set.Labels[i]]/total), getCost(i)
	}
}

// logisticProblem is the hinge.LogisticProblem of multinomial logistic regression, and also its hinge.LogisticStepper.
// A row has one part for each class, followed by empty parts as padding.
type logisticProblem struct {
	*design.Design
	labels []int
	// costs holds a weight for the rows of each class, or is nil.
	costs []float64
	ones  []float32
}

func (p *logisticProblem) Size() (examples, dim int) { return len(p.labels), p.Dim() }

func (p *logisticProblem) Parts(int) int { return weightlayout.AlignLength(p.Outputs()) }

func (p *logisticProblem) PartFeatures(phi *hinge.Features, i, class int) {
	if class < p.Outputs() {
		p.Features(phi, i, class)
	}
}

// LogLoss sums the incorrect classes separately, so that it stays accurate as the label's probability approaches 1.
func (p *logisticProblem) LogLoss(gradient, scores []float32, i int) float64 {
	label, classes, cost := p.labels[i], p.Outputs(), 1.0
	if p.costs != nil {
		cost = p.costs[label]
	}
	clear(gradient[classes:])
	gradient, scores = gradient[:classes], scores[:classes]
	vector.ComputeWeightedExp(gradient, p.ones, scores)
	correctSum, incorrectSum := float64(gradient[label]), 0.0
	gradient[label] = 0
	for _, weight := range gradient {
		incorrectSum += float64(weight)
	}
	gradient[label] = float32(-incorrectSum)
	vector.ScaleRow(gradient, gradient, cost/(correctSum+incorrectSum))
	if correctSum < 1e-20 {
		return cost * (math.Log(incorrectSum) + float64(slices.Max(scores)) - float64(scores[label]))
	}
	return cost * computeLog1p(incorrectSum/correctSum)
}

// computeLog1p returns log(1 + x) for x ≥ 0, by a Taylor series for small x.
func computeLog1p(x float64) float64 {
	if x < 1e-3 {
		return x * (1 - x*(0.5-x/3))
	}
	return vector.Log(1 + x)
}

func (p *logisticProblem) NewLogisticStepper() hinge.LogisticStepper { return p }

func (p *logisticProblem) Prefetch(i int) { p.Design.Prefetch(i, i+1) }

func (p *logisticProblem) Update(w []float32, i int, steps []float32) { p.AddOuterProduct(w, i, steps) }

func (p *logisticProblem) SquaredNorm(i int, steps []float32) float64 {
	return float64(p.Design.SquaredNorm(i)) * vector.Dot64(steps, steps)
}
