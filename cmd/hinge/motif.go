package main

import (
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/model/motif"
	"github.com/hinge/hinge/model/score"
	"github.com/hinge/hinge/modelfile"
)

// binaryLabels are the class names for models whose data has no label names.
var binaryLabels = []string{"-1", "+1"}

var strandChoices = map[string]motif.Strand{"auto": motif.ByAlphabet, "both": motif.BothStrands, "forward": motif.ForwardStrand}

type trainMotif struct {
	Data       []string `arg:"" help:"Positive and then negative FASTA."`
	Width      int      `required:"" placeholder:"N" help:"The number of bases in the motif."`
	Background int      `placeholder:"N" help:"The k-mer length of the background model (default: 3)."`
	Strand     string   `enum:"auto,both,forward" default:"auto" placeholder:"STRAND" help:"The strands to search for sites: both, or forward for the sequence as given (default: both for DNA, forward for RNA)."`
	MEME       fileName `name:"meme" placeholder:"FILE" help:"Write the motif in MEME's text format."`
	Sites      fileName `placeholder:"FILE" help:"Write each positive sequence's site, as predict --hidden does."`
	latentFlags
	classFlags
}

func (c *trainMotif) Run(a *app) error {
	if err := c.checkFlags(c.Data, string(c.MEME), string(c.Sites)); err != nil {
		return err
	}
	opts := motif.Options{Width: c.Width, Background: c.Background, Strand: strandChoices[c.Strand]}
	costs, err := c.getClassCosts(binaryLabels)
	if err != nil {
		return errors.New("--cost: the labels are +1 and -1")
	}
	if costs != nil {
		opts.NegativeCost, opts.PositiveCost = costs[0], costs[1]
	}
	set, err := a.loadSequences(c.Data)
	var validation sequenceSet
	if err == nil && len(c.Validation) > 0 {
		validation, err = a.loadSequences(c.Validation)
	}
	if err != nil {
		return err
	}
	var weights []float64
	if c.Balance {
		weights, err = linear.ComputeBalancedWeights(set.getClassIDs(), nil)
		if err != nil {
			return err
		}
	}
	return c.trainAndSave(a, func(ctx context.Context, common hinge.TrainOptions) (candidate, error) {
		common.ExampleWeights = weights
		opts.LatentOptions = c.getLatentOptions(common)
		m, result, err := motif.Train(ctx, set.positives.Letters, set.negatives.Letters, opts)
		if err != nil {
			return candidate{}, err
		}
		finder, profile := motifFinder{m}, m.Profile()
		trained := newLatentCandidate(result, report{
			{"consensus", m.Consensus()}, {"strand", getStrandName(m)}, {"sites", profile.Sites()},
			{"positives", len(set.positives.Names)}, {"negatives", len(set.negatives.Names)},
		})
		trained.buildFile = m.File
		trained.validate = func(ctx context.Context) (float64, error) {
			comparison, err := finder.compareLabels(ctx, validation)
			return comparison.Total.Recall(), err
		}
		trained.saveExtraOutputs = func() error { return c.saveMotif(a, finder, set.positives) }
		trained.buildPlots = func() ([]*plot.Plot, error) { return buildLogoPlots(profile, m.Alphabet()) }
		return trained, nil
	})
}

func (c *trainMotif) saveMotif(a *app, finder motifFinder, positives *format.Sequences) error {
	if c.MEME != "" {
		if err := a.writeOutput(string(c.MEME), func(w io.Writer) error { return format.WriteMEME(w, finder.Model) }); err != nil {
			return err
		}
	}
	if c.Sites == "" {
		return nil
	}
	p, err := finder.predictSites(context.WithoutCancel(a.getSignalContext()), positives)
	if err != nil {
		return err
	}
	return a.writeOutput(string(c.Sites), func(w io.Writer) error { return p.writeRows(w, string(c.Sites)) })
}

func getStrandName(m *motif.Model) string {
	if m.Strand() == motif.ForwardStrand {
		return "forward"
	}
	return "both"
}

func (a *app) loadFASTA(path string) (*format.Sequences, error) {
	s, err := format.ReadFile(path, format.ReadFASTA)
	if err != nil {
		return nil, err
	}
	molecule := "DNA"
	if motif.IsRNA(s.Letters) {
		molecule = "RNA"
	}
	a.queueInputSummary(path + ": read as FASTA, " + format.Count(len(s.Names), molecule+" sequence"))
	return s, nil
}

type sequenceSet struct{ positives, negatives *format.Sequences }

// getClassIDs returns each sequence's index into binaryLabels, with the positive sequences first.
func (set sequenceSet) getClassIDs() []int {
	return append(slices.Repeat([]int{1}, len(set.positives.Names)), make([]int, len(set.negatives.Names))...)
}

func (a *app) loadSequences(paths []string) (set sequenceSet, err error) {
	if len(paths) != 2 {
		return set, errors.New("give two FASTA files: the positive sequences and then the negative")
	}
	set.positives, err = a.loadFASTA(paths[0])
	if err == nil {
		set.negatives, err = a.loadFASTA(paths[1])
	}
	return set, err
}

type motifFinder struct{ *motif.Model }

func openMotif(file *modelfile.File) (model, error) {
	m, err := motif.FromFile(file)
	return motifFinder{m}, err
}

// scanSequences returns each sequence's prediction, and its class as an index into binaryLabels.
func (m motifFinder) scanSequences(ctx context.Context, sequences [][]byte) (motifPredictions []motif.Prediction, classes []int, err error) {
	motifPredictions, classes = make([]motif.Prediction, len(sequences)), make([]int, len(sequences))
	for i := 0; i < len(sequences) && ctx.Err() == nil; i++ {
		motifPredictions[i] = m.Predict(sequences[i])
		if motifPredictions[i].Positive {
			classes[i] = 1
		}
	}
	return motifPredictions, classes, ctx.Err()
}

// siteScore is −Inf for a sequence without a site, which is encoded in JSON as null.
type siteScore float32

func (s siteScore) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(s), 0) {
		return json.Marshal(nil)
	}
	return json.Marshal(float32(s))
}

// predictSites reports one-based start positions. A sequence without a site has start 0, and "." for its strand and bases.
func (m motifFinder) predictSites(ctx context.Context, s *format.Sequences) (predictions, error) {
	motifPredictions, classes, err := m.scanSequences(ctx, s.Letters)
	starts, scores := make([]int, len(motifPredictions)), make([]siteScore, len(motifPredictions))
	strands, sites := make([]string, len(motifPredictions)), make([]string, len(motifPredictions))
	for i, p := range motifPredictions {
		starts[i], scores[i] = p.Site.Start+1, siteScore(p.Score)
		strands[i], sites[i] = ".", "."
		if p.Site.Found() {
			strands[i], sites[i] = "+", string(m.AppendSite(nil, s.Letters[i], p.Site))
		}
		if p.Site.Reverse {
			strands[i] = "-"
		}
	}
	p := newLabelPredictions(classes, binaryLabels)
	p.columns = append(p.columns, report{{"names", s.Names}, {"starts", starts}, {"strands", strands}, {"sites", sites}, {"scores", scores}}...)
	return p, err
}

func (m motifFinder) runPredict(a *app, c *predictCommand) (predictions, error) {
	sequences, err := a.loadFASTA(c.Data)
	if err != nil {
		return predictions{}, err
	}
	if c.Hidden {
		return m.predictSites(a.getSignalContext(), sequences)
	}
	_, classes, err := m.scanSequences(a.getSignalContext(), sequences.Letters)
	return newLabelPredictions(classes, binaryLabels), err
}

func (m motifFinder) compareLabels(ctx context.Context, set sequenceSet) (c labelComparison, err error) {
	_, c.predicted, err = m.scanSequences(ctx, slices.Concat(set.positives.Letters, set.negatives.Letters))
	if err != nil {
		return c, err
	}
	c.truth = set.getClassIDs()
	c.Report, err = score.Labels(c.truth, c.predicted, binaryLabels)
	return c, err
}

func (m motifFinder) runEval(a *app, c *evalCommand) (report, error) {
	set, err := a.loadSequences(c.Data)
	if err != nil {
		return nil, err
	}
	comparison, err := m.compareLabels(a.getSignalContext(), set)
	return append(comparison.buildReport(), field{"consensus", m.Consensus()}), err
}
