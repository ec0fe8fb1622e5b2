package hinge_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/metric"
	"github.com/hinge/hinge/model/chain"
	"github.com/hinge/hinge/model/forest"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/model/motif"
	"github.com/hinge/hinge/model/multiclass"
	"github.com/hinge/hinge/model/multilabel"
	"github.com/hinge/hinge/model/subclass"
	"github.com/hinge/hinge/model/topk"
	"github.com/hinge/hinge/modelfile"
	"github.com/hinge/hinge/nearest"
)

// A few passes reach every phase of a trainer.
var fewPasses = hinge.TrainOptions{MaxPasses: 2}

// getTrainError returns a trainer's error, ignoring ErrDegenerate, which these random rows can cause.
func getTrainError[M, R any](_ M, _ R, err error) error {
	if errors.Is(err, hinge.ErrDegenerate) {
		return nil
	}
	return err
}

func labelModuloTen(i int) int { return i % 10 }

// setUpLoad returns a call of load on a file that save has written.
func setUpLoad(name string, save, load func(path string) error) func(*testing.B) largeCall {
	return func(b *testing.B) largeCall {
		path := filepath.Join(b.TempDir(), name)
		if err := save(path); err != nil {
			b.Fatal(err)
		}
		return func(context.Context) error { return load(path) }
	}
}

func loadData(path string) error {
	_, err := format.Load(path, format.Options{})
	return err
}

// largeBuilds has the constructors, loaders and trainers, and the other functions that take no context.
var largeBuilds = map[string]func(*testing.B) largeCall{
	"between": setUpWithRows(2, 30_000_000, func(_ context.Context, x kernels.Matrix) error {
		kernels.Cosine.Between(x.Row(0), x.Row(1))
		return nil
	}),
	"new-index": setUpWithRows(1_000_000, 128, func(_ context.Context, x kernels.Matrix) error {
		_, err := nearest.NewIndex(x, kernels.Euclidean)
		return err
	}),
	"load-npy": setUpLoad("x.npy", func(path string) error {
		var content bytes.Buffer
		return errors.Join(format.WriteNPY(&content, generateRows(200_000, 128)), os.WriteFile(path, content.Bytes(), 0o600))
	}, loadData),
	"load-text": setUpLoad("x.svm", func(path string) error {
		return os.WriteFile(path, bytes.Repeat([]byte("1 3:0.25 17:1.5 90:-2 400:7\n"), 2_000_000), 0o600)
	}, loadData),
	"load-model": setUpLoad("m.hinge", func(path string) error {
		m, _, err := multiclass.Train(context.Background(), generateRows(400, 50_000), makeLabels(400, func(i int) int { return i }), multiclass.Options{C: 1, MaxPasses: 1})
		if err != nil {
			return err
		}
		return m.File().Save(path)
	}, func(path string) error {
		file, err := modelfile.Load(path)
		if err == nil {
			_, err = multiclass.FromFile(file)
		}
		return err
	}),
	"train-multiclass": setUpWithRows(100_000, 256, func(ctx context.Context, x kernels.Matrix) error {
		return getTrainError(multiclass.Train(ctx, x, makeLabels(x.Rows, labelModuloTen), multiclass.Options{TrainOptions: fewPasses}))
	}),
	"train-logistic": setUpWithRows(100_000, 256, func(ctx context.Context, x kernels.Matrix) error {
		return getTrainError(multiclass.Train(ctx, x, makeLabels(x.Rows, labelModuloTen), multiclass.Options{C: 1, MaxPasses: 2, Loss: hinge.Logistic}))
	}),
	"train-subclass": setUpWithRows(50_000, 256, func(ctx context.Context, x kernels.Matrix) error {
		return getTrainError(subclass.Train(ctx, x, makeLabels(x.Rows, labelModuloTen), subclass.Options{C: 1, MaxPasses: 2, MaxRounds: 1}))
	}),
	"train-multilabel": setUpWithRows(50_000, 256, func(ctx context.Context, x kernels.Matrix) error {
		sets := make([][]int, x.Rows)
		for i := range sets {
			sets[i] = []int{i % 3, 3 + i%4}
		}
		return getTrainError(multilabel.Train(ctx, linear.Dense(x), sets, multilabel.Options{C: 1, MaxPasses: 2}))
	}),
	"train-chain": setUpWithRows(100_000, 256, func(ctx context.Context, x kernels.Matrix) error {
		starts := makeLabels(x.Rows/20+1, func(i int) int { return 20 * i })
		return getTrainError(chain.Train(ctx, chain.Dense(x), makeLabels(x.Rows, labelModuloTen), starts, chain.Options{C: 1, MaxPasses: 2}))
	}),
	"train-topk": setUpWithRows(100_000, 128, func(ctx context.Context, x kernels.Matrix) error {
		var queries []topk.Query
		for start := 0; start < x.Rows; start += 100 {
			queries = append(queries, topk.Query{Features: x.Slice(start, start+100), Grades: makeLabels(100, func(i int) int { return i % 2 })})
		}
		return getTrainError(topk.Train(ctx, queries, topk.Options{K: 5, C: 1, MaxPasses: 2, MaxRounds: 1}))
	}),
	"train-forest": setUpWithRows(100_000, 128, func(ctx context.Context, x kernels.Matrix) error {
		const edges = 100
		graphs, clusters, path := make([]forest.Graph, x.Rows/edges), make([][]int, x.Rows/edges), make([]forest.Pair, edges)
		for i := range path {
			path[i] = forest.Pair{I: int32(i), J: int32(i + 1)}
		}
		for i := range graphs {
			graphs[i], clusters[i] = forest.Graph{Items: edges + 1, Pairs: path, Dense: x.Slice(i*edges, (i+1)*edges)}, makeLabels(edges+1, labelByFours)
		}
		return getTrainError(forest.Train(ctx, graphs, clusters, forest.Options{C: 1, MaxPasses: 2, MaxRounds: 1}))
	}),
	"train-motif": setUpWithRows(10_000, 500, func(ctx context.Context, x kernels.Matrix) error {
		sequences := make([][]byte, x.Rows)
		for i := range sequences {
			for _, v := range x.Row(i) {
				sequences[i] = append(sequences[i], motif.Bases[int(v*1e5)&3])
			}
		}
		return getTrainError(motif.Train(ctx, sequences[:x.Rows/2], sequences[x.Rows/2:], motif.Options{Width: 10, C: 1, MaxPasses: 2, MaxRounds: 1}))
	}),
	"train-embed": setUpWithRows(50_000, 512, func(ctx context.Context, x kernels.Matrix) error {
		return getTrainError(metric.Train(ctx, x, makeLabels(x.Rows, labelByFours), metric.Options{Epochs: 1}))
	}),
}
