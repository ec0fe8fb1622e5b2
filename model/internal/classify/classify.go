// Package classify builds the Crammer-Singer multiclass SVM problem, and its hyperparameter search, for the multiclass
// and subclass models.
package classify

import (
	"context"
	"fmt"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/linear"
)

// TrainingSet holds a classifier's training data and options.
type TrainingSet struct {
	Rows   linear.Rows
	Labels []int
	// OutputsPerClass is the number of weight vectors of each class.
	OutputsPerClass          int
	ClassNames, FeatureNames []string
	ClassCosts               []float64
	Bias, Balance            bool
	WarmStart                *linear.Weights
	Options                  hinge.TrainOptions
}

// NewProblems returns a problem for each candidate scaling, and a search over them that maximises accuracy, with each
// row weighted by its example weight and class cost. It updates s.Rows, s.FeatureNames and s.Options.
func (s *TrainingSet) NewProblems() (problems []*Problem, search hinge.Search, err error) {
	designs, err := s.newDesigns()
	if err != nil {
		return nil, search, err
	}
	search = hinge.Search{Examples: len(s.Labels), Strata: s.Labels, Measure: "accuracy"}
	for _, d := range designs {
		problem, err := NewProblem(d, s.Labels, s.OutputsPerClass, s.ClassCosts)
		if err != nil {
			return nil, search, err
		}
		variant := s.newVariant(problem)
		if s.WarmStart != nil {
			variant.Start, err = problem.ImportWeights(s.WarmStart)
			if err != nil {
				return nil, search, err
			}
		}
		problems = append(problems, problem)
		search.Variants = append(search.Variants, variant)
	}
	if s.Balance {
		s.Options.ExampleWeights, err = linear.ComputeBalancedWeights(s.Labels, s.Options.ExampleWeights)
	}
	majorityClass := s.findMajorityClass(designs[0].Outputs() / s.OutputsPerClass)
	search.Baseline = func(i int) (score, maxScore float64) { return s.scorePrediction(i, majorityClass) }
	return problems, search, err
}

func (s *TrainingSet) newDesigns() ([]*design.Design, error) {
	if s.Rows.IsNamed && s.WarmStart != nil {
		s.FeatureNames = s.WarmStart.Names()
	}
	s.Rows, s.FeatureNames = s.Rows.Vectorize(s.FeatureNames)
	classes := design.CountClasses(s.Labels, s.ClassNames)
	switch {
	case s.FeatureNames != nil && len(s.FeatureNames) != s.Rows.Cols():
		return nil, fmt.Errorf("%w: %d feature names for %d columns", kernels.ErrShape, len(s.FeatureNames), s.Rows.Cols())
	case s.OutputsPerClass > 1 && classes > design.MaxOutputs/s.OutputsPerClass:
		return nil, fmt.Errorf("%w: %d classes of %d subclasses exceed the limit of %d outputs",
			kernels.ErrShape, classes, s.OutputsPerClass, design.MaxOutputs)
	}
	designs, err := design.NewDesigns(s.Rows, classes*s.OutputsPerClass, s.Bias, s.Options)
	searchesC := s.Options.C == 0 && len(s.Options.Cs) == 0
	for k, d := range designs {
		// Probabilities depend on a row's norm, so norms are not clipped for the logistic loss.
		if searchesC && s.Options.Loss != hinge.Logistic && (d.Scaling == "none" || d.Scaling == "uniform") {
			designs[k] = d.ClipRowNormsToMedian()
		}
	}
	return designs, err
}

func (s *TrainingSet) newVariant(problem *Problem) hinge.Variant {
	scores := make([]float32, weightlayout.AlignLength(problem.Outputs()))
	return hinge.Variant{
		Scaling: problem.Scaling, C: problem.C,
		Train: func(ctx context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
			return hinge.Train(ctx, problem, opts)
		},
		Score: func(w []float32, i int) (score, maxScore float64) {
			problem.Scores(scores, w, i)
			return s.scorePrediction(i, linear.ArgMax(scores[:problem.Outputs()])/s.OutputsPerClass)
		},
	}
}

// scorePrediction returns row i's contribution to the cost-weighted accuracy, and the maximum of that contribution.
func (s *TrainingSet) scorePrediction(i, predicted int) (score, maxScore float64) {
	maxScore = 1
	if s.ClassCosts != nil {
		maxScore = s.ClassCosts[s.Labels[i]]
	}
	if predicted == s.Labels[i] {
		score = maxScore
	}
	return score, maxScore
}

// findMajorityClass returns the class with the largest total of example weight times class cost.
func (s *TrainingSet) findMajorityClass(classes int) (majorityClass int) {
	totals := make([]float64, classes)
	for i, label := range s.Labels {
		_, weight := s.scorePrediction(i, label)
		if i < len(s.Options.ExampleWeights) {
			weight *= s.Options.ExampleWeights[i]
		}
		totals[label] += weight
		if totals[label] > totals[majorityClass] {
			majorityClass = label
		}
	}
	return majorityClass
}

// ExportWeights converts the trained weight vector w of problem to weights for unscaled rows, with the feature names.
func (s *TrainingSet) ExportWeights(problem *Problem, w []float32) *linear.Weights {
	weights := problem.ExportWeights(w)
	weights.SetNames(slices.Clone(s.FeatureNames))
	return weights
}
