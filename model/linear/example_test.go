package linear_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

const ratingCount = 3

// ordinalProblem predicts a rating from 0 to ratingCount−1, with the absolute error as its loss.
// The weight vector has a block for each rating: one weight for each column, and then a bias.
type ordinalProblem struct {
	rows    linear.Rows
	ratings []int
}

func (p ordinalProblem) getBlockSize() int { return p.rows.Cols() + 1 }

func (p ordinalProblem) Size() (examples, dim int) {
	return p.rows.Len(), ratingCount * p.getBlockSize()
}

func (p ordinalProblem) Truth(i int) int { return p.ratings[i] }

func (p ordinalProblem) Loss(i, rating int) float64 { return math.Abs(float64(rating - p.ratings[i])) }

func (p ordinalProblem) Features(phi *hinge.Features, i, rating int) {
	index, value := p.rows.Row(i)
	phi.AddSparse(rating*p.getBlockSize(), index, value, 1)
	phi.Add(rating*p.getBlockSize()+p.rows.Cols(), 1)
}

func (p ordinalProblem) Predict(w []float32, i, _ int) int { return p.findBestRating(w, i, 0) }

func (p ordinalProblem) MostViolated(w []float32, i, _ int) int { return p.findBestRating(w, i, 1) }

func (p ordinalProblem) findBestRating(w []float32, i int, lossWeight float64) int {
	index, value := p.rows.Row(i)
	scores := make([]float32, ratingCount)
	for rating := range scores {
		block := w[rating*p.getBlockSize():]
		scores[rating] = block[p.rows.Cols()] + float32(lossWeight*p.Loss(i, rating))
		for k, col := range index {
			scores[rating] += block[col] * value[k]
		}
	}
	return linear.ArgMax(scores)
}

// A custom model takes its features from Rows, and serves and saves its trained weights as Weights.
func Example() {
	reviews := linear.Named([][]string{{"bad"}, {"bad", "slow"}, {"fine"}, {"fine", "slow"}, {"great"}, {"great", "fast"}})
	rows, names := reviews.Vectorize(nil)
	problem := ordinalProblem{rows, []int{0, 0, 1, 1, 2, 2}}
	result, err := hinge.Train(context.Background(), problem, hinge.TrainOptions{C: 1})
	if err != nil {
		log.Fatal(err)
	}

	bias := make([]float32, ratingCount)
	for rating := range bias {
		bias[rating] = result.Weights[rating*problem.getBlockSize()+rows.Cols()]
	}
	file := modelfile.New("ordinal")
	linear.NewWeights(kernels.Matrix{Rows: ratingCount, Cols: rows.Cols(), Stride: problem.getBlockSize(), Data: result.Weights}, bias).Put(file)
	file.PutStrings("features", names)

	weights := linear.ReadWeights(file)
	weights.SetNames(linear.ReadNames(file, "features", weights.Cols()))
	fmt.Println(weights.ArgMaxRows(context.Background(), nil, linear.Named([][]string{{"great", "unseen"}, {"bad"}}), 1))
	// Output: [2 0] <nil>
}
