package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/plot"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/modelfile"
)

// trainFlags are common to every kind of model.
type trainFlags struct {
	Output fileName `short:"o" required:"" placeholder:"MODEL" help:"The model file to write."`
	Plot   plotName `placeholder:"IMAGE" help:"Plot the training run, as .png, .svg or .pdf."`
	Seed   uint64   `placeholder:"N" help:"The seed for all random choices."`
}

// checkFlags validates the output paths. Call it before loading the inputs.
func (f *trainFlags) checkFlags(inputs []string, extraOutputs ...string) error {
	if f.Output == "" {
		return errEmptyOutput
	}
	return checkOutputs(inputs, append([]string{string(f.Output), string(f.Plot)}, extraOutputs...)...)
}

// saveAndReport saves the model, prints result, and saves the plots if --plot is set. It returns errInterruptedModelSaved
// if the signal context was already cancelled on entry.
func (f *trainFlags) saveAndReport(a *app, file *modelfile.File, result report, buildPlots func() ([]*plot.Plot, error)) error {
	interrupted := a.getSignalContext().Err() != nil
	if err := file.Save(string(f.Output)); err != nil {
		return err
	}
	if err := a.printReport(result); err != nil {
		return err
	}
	if err := a.savePlots(f.Plot, buildPlots); err != nil {
		return err
	}
	if interrupted {
		return errInterruptedModelSaved
	}
	return nil
}

// svmFlags are common to every structural SVM.
type svmFlags struct {
	trainFlags
	C          []float64 `short:"c" placeholder:"C" help:"The weight of the summed losses (default: chosen on held-out data). With --folds or --validate, a list to choose from."`
	Folds      int       `placeholder:"N" help:"Choose C by N-fold cross-validation."`
	Tol        float64   `placeholder:"GAP" help:"Stop at this relative gap between primal and dual (default: 0.001; for multilabel, subclass, motif and forest 0.01)."`
	MaxPasses  int       `placeholder:"N" help:"Stop after this many passes, converged or not."`
	Validation []string  `name:"validate" placeholder:"DATA" help:"Held-out data to score and to choose C on; several files as A,B."`
}

func (f *svmFlags) checkFlags(inputs []string, extraOutputs ...string) error {
	switch {
	case slices.ContainsFunc(f.C, func(c float64) bool { return !(c > 0) || math.IsInf(c, 0) }):
		return fmt.Errorf("-c must be positive and finite, got %v", f.C)
	case len(f.C) > 1 && len(f.Validation) == 0 && f.Folds == 0:
		return errors.New("choosing among several values of -c needs --validate or --folds")
	case f.Folds < 0 || f.Folds == 1:
		return fmt.Errorf("--folds must be 2 or more, got %d", f.Folds)
	case !(f.Tol >= 0 && f.Tol < 1):
		return fmt.Errorf("--tol must lie between 0 and 1, got %g", f.Tol)
	case f.MaxPasses < 0:
		return fmt.Errorf("--max-passes must not be negative, got %d", f.MaxPasses)
	}
	return f.trainFlags.checkFlags(slices.Concat(inputs, f.Validation), extraOutputs...)
}

// candidate is a model trained at one value of C.
type candidate struct {
	buildFile func() *modelfile.File
	result    hinge.TrainResult
	// details are printed after the solver's statistics.
	details report
	// validate scores the model on the data of --validate; higher is better. It is called only if that flag is set.
	validate func(ctx context.Context) (float64, error)
	// saveExtraOutputs, if set, writes the kind-specific output files. It is called only for the selected model.
	saveExtraOutputs func() error
	// buildPlots, if set, replaces the convergence plots.
	buildPlots func() ([]*plot.Plot, error)

	validationScore float64
	curve           []hinge.Progress
	weightCount     int
}

// reclaimWeights runs the garbage collector if the model is large, so that the next copy of its weights reuses the memory
// of the previous one.
func (c *candidate) reclaimWeights() {
	const minWeightCount = 1 << 20
	if c.weightCount >= minWeightCount {
		runtime.GC()
	}
}

// trainer fits one model. It is called with ascending values of C, so each model can be warm-started from the previous one.
type trainer func(ctx context.Context, opts hinge.TrainOptions) (candidate, error)

// trainAndSave fits a model for each C, and saves the one with the best validation score. Ties go to the smaller C.
func (f *svmFlags) trainAndSave(a *app, fit trainer) error {
	started := time.Now()
	best, trials, err := f.selectBestCandidate(a, fit)
	if err != nil {
		return err
	}
	trainResult := best.result
	if trainResult.Stop == hinge.NotConverged {
		a.logNotef("training stopped at the iteration limit with a gap of %.2g: lower -c, scale the features, or raise --max-passes", trainResult.Gap())
	}
	result := append(report{
		{"primal", trainResult.Primal}, {"dual", trainResult.Dual}, {"gap", trainResult.Gap()}, {"c", trainResult.C},
		{"passes", trainResult.Passes}, {"stop", trainResult.Stop.String()}, {"seconds", getElapsedSeconds(started)},
	}, best.details...)
	result = append(result, buildTuningReport(trainResult.Tuning, f.Folds > 0)...)
	if len(trials) > 0 {
		result = append(result, field{"validation", best.validationScore})
	}
	if len(trials) > 1 {
		result = append(result, field{"tried", trials})
	}
	if best.buildPlots == nil {
		best.buildPlots = func() ([]*plot.Plot, error) { return buildConvergencePlots(best.curve) }
	}
	best.reclaimWeights()
	file := best.buildFile()
	best.reclaimWeights()
	err = f.saveAndReport(a, file, result, best.buildPlots)
	if best.saveExtraOutputs != nil && (err == nil || errors.Is(err, errInterruptedModelSaved)) {
		if err := best.saveExtraOutputs(); err != nil {
			return err
		}
	}
	return err
}

// selectBestCandidate trains at each distinct value of -c in ascending order. It returns the candidate with the best validation
// score and, with --validate, a report row for each trial. After cancellation it returns the best candidate so far, if there is one.
func (f *svmFlags) selectBestCandidate(a *app, fit trainer) (best candidate, trials []report, err error) {
	cValues := slices.Compact(slices.Sorted(slices.Values(f.C)))
	if len(cValues) == 0 || f.Folds > 0 {
		cValues = []float64{0} // C = 0 lets the model's trainer select C
	}
	for _, c := range cValues {
		current, err := f.trainCandidate(a, fit, c)
		if err != nil && (best.buildFile == nil || a.getSignalContext().Err() == nil) {
			return best, nil, err
		}
		if err != nil {
			break // interrupted, but best holds an earlier model
		}
		if best.buildFile == nil || current.validationScore > best.validationScore {
			best = current
		}
		if len(f.Validation) > 0 {
			trials = append(trials, report{{"c", current.result.C}, {"validation", current.validationScore}, {"gap", current.result.Gap()}})
		}
		if a.getSignalContext().Err() != nil {
			break
		}
	}
	return best, trials, nil
}

// trainCandidate fits one model with C = c, records its convergence curve, and scores it on the data of --validate if that is set.
func (f *svmFlags) trainCandidate(a *app, fit trainer, c float64) (candidate, error) {
	const defaultTol = 0.001
	bar := a.startProgressBar()
	logTolerance := math.Log(cmp.Or(f.Tol, defaultTol))
	var curve []hinge.Progress
	opts := hinge.TrainOptions{C: c, Tol: f.Tol, MaxPasses: f.MaxPasses, Seed: f.Seed, Workers: a.workers}
	if f.Folds > 0 {
		opts.Cs, opts.Folds = f.C, f.Folds
	}
	opts.Progress = func(p hinge.Progress) {
		curve = append(curve, p)
		if bar != nil {
			bar.setProgress(math.Log(p.Gap())/logTolerance, describeProgress(c, p))
		}
	}
	trained, err := fit(a.getSignalContext(), opts)
	if err != nil {
		return candidate{}, err
	}
	isValidated := trained.result.Tuning != nil && trained.result.Tuning.Folds > 0
	if trained.result.Stop == hinge.Cancelled && math.IsInf(trained.result.Primal, 1) && !isValidated {
		return candidate{}, context.Canceled // weights with neither an objective nor a held-out score must not replace a file
	}
	trained.curve = curve
	trained.weightCount = len(trained.result.Weights)
	trained.result.Weights = nil
	if len(f.Validation) > 0 {
		trained.validationScore, err = trained.validate(context.WithoutCancel(a.getSignalContext()))
	}
	return trained, err
}

// buildTuningReport returns the selected scaling and the held-out scores. withTrials adds a table of every trial.
func buildTuningReport(tuning *hinge.Tuning, withTrials bool) (fields report) {
	if tuning == nil {
		return nil
	}
	if tuning.Scaling != "" {
		fields = report{{"scaling", tuning.Scaling}}
	}
	if tuning.Folds == 0 {
		return fields
	}
	fields = append(fields, report{{"folds", tuning.Folds}, {"held_out", tuning.HeldOut}, {"held_out_measure", tuning.Measure}, {"held_out_score", tuning.Score}}...)
	if !math.IsInf(tuning.Baseline, 0) {
		fields = append(fields, field{"held_out_baseline", tuning.Baseline})
	}
	if !withTrials {
		return fields
	}
	var trials []report
	for _, trial := range tuning.Trials {
		trials = append(trials, report{{"scaling", trial.Scaling}, {"c", trial.C}, {"held_out_score", trial.Score}})
	}
	return append(fields, field{"tried", trials})
}

func describeProgress(c float64, p hinge.Progress) string {
	text := fmt.Sprintf("pass %d, gap %.2e", p.Passes, p.Gap())
	if p.Round > 0 {
		text = fmt.Sprintf("round %d, %s", p.Round+1, text)
	}
	if c > 0 {
		text = fmt.Sprintf("C %g, %s", c, text)
	}
	return text
}

func getElapsedSeconds(start time.Time) float64 {
	return math.Round(1000*time.Since(start).Seconds()) / 1000
}
