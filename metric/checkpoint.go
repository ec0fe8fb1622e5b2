package metric

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"unsafe"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/modelfile"
)

// ErrResume is wrapped by errors for an Options.Resume that is not a checkpoint of the same data and options.
var ErrResume = errors.New("cannot resume")

// A checkpoint is the model file of the best model so far, with extra entries whose keys start with checkpointKey.
const checkpointKey = "checkpoint"

// checkpointState is the JSON entry of a checkpoint.
type checkpointState struct {
	Settings       settings       `json:"settings"`
	DataChecksum   uint32         `json:"data_crc32"`
	Initialization initialization `json:"start"`
	Step           int            `json:"step"`
	UpdateCount    int            `json:"updates"`
	Checks         []Check        `json:"checks"`
	BestIndex      int            `json:"best_check"`
}

// forEachStateMatrix visits each part of the state that has the shape of the head's layers, with its key.
func (s *stepSearch) forEachStateMatrix(visit func(name string, weights *layers)) {
	visit(checkpointKey+".weights", &s.run.layers)
	visit(checkpointKey+".average", &s.run.adam.average)
	visit(checkpointKey+".first", &s.run.adam.firstMoment)
	visit(checkpointKey+".second", &s.run.adam.secondMoment)
	visit(checkpointKey+".best", &s.history.bestModel.layers)
}

// saveCheckpoint passes best and the state of s to Options.Checkpoint, if that is set.
func (t *trainer) saveCheckpoint(s *stepSearch, best *Model) error {
	if t.opts.Checkpoint == nil {
		return nil
	}
	f, r := best.File(), s.run
	f.PutJSON(checkpointKey, checkpointState{
		t.settings, t.checksum, s.initial.initialization, r.step, r.adam.updateCount, s.history.checks, s.history.bestIndex,
	})
	f.PutFloat64s(checkpointKey+".loss_sums", r.lossSums)
	// The stored key of validationScores is part of the file format.
	f.PutFloat64s(checkpointKey+".merits", s.history.validationScores)
	f.PutInts(checkpointKey+".loss_counts", r.lossCounts)
	s.forEachStateMatrix(func(name string, weights *layers) { r.putLayers(f, name, *weights) })
	return t.opts.Checkpoint(f)
}

// resumeSearch restores the state that saveCheckpoint stored in f.
func (t *trainer) resumeSearch(ctx context.Context, f *modelfile.File) (*stepSearch, error) {
	state, err := t.readCheckpointState(f)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrResume, err)
	}
	initial, err := t.tryStart(ctx, state.Initialization)
	if err != nil {
		return nil, err
	}
	r := t.newRun(initial, t.training)
	s := &stepSearch{initial, r, newValidationHistory(initial)}
	r.step, r.adam.updateCount = state.Step, state.UpdateCount
	r.lossSums = matrix.Clone(f.Float64s(checkpointKey + ".loss_sums"))
	r.lossCounts = matrix.Clone(f.Ints(checkpointKey + ".loss_counts"))
	s.history.checks, s.history.bestIndex = state.Checks, state.BestIndex
	s.history.validationScores = f.Float64s(checkpointKey + ".merits")
	epochs := matrix.CeilDiv(state.Step, t.stepsPerEpoch)
	f.Require(state.UpdateCount > 0 && state.UpdateCount <= state.Step && len(r.lossSums) == epochs && len(r.lossCounts) == epochs &&
		state.BestIndex >= 0 && state.BestIndex < len(state.Checks) && len(s.history.validationScores) == len(state.Checks),
		"%d updates, %d losses and %d scores after %d steps", state.UpdateCount, len(r.lossSums), len(state.Checks), state.Step)
	s.forEachStateMatrix(func(name string, weights *layers) { *weights = r.readLayers(f, name) })
	if f.Err() != nil {
		return nil, fmt.Errorf("%w: %w", ErrResume, f.Err())
	}
	s.history.bestScores, err = t.validation.scoreModel(ctx, s.history.bestModel, t.opts.Workers)
	return s, err
}

// readCheckpointState reads the JSON entry of f, and checks it against the data and the settings of t.
func (t *trainer) readCheckpointState(f *modelfile.File) (state checkpointState, err error) {
	if _, err := FromFile(f); err != nil {
		return state, err
	}
	if !f.Has(checkpointKey) {
		return state, errors.New("the file is a finished model, not a checkpoint")
	}
	f.JSON(checkpointKey, &state)
	switch {
	case f.Err() != nil:
		return state, f.Err()
	case state.Checks == nil:
		return state, errors.New("the checkpoint format is from an earlier version: use it as a model, or train again")
	case state.DataChecksum != t.checksum:
		return state, errors.New("the checkpoint was trained on other data: the checksums differ")
	case state.Settings != t.settings:
		return state, errors.New(describeSettingsDifference(state.Settings, t.settings))
	case state.Step > t.maxSteps:
		return state, fmt.Errorf("the checkpoint is past epoch %d", matrix.CeilDiv(t.maxSteps, t.stepsPerEpoch))
	}
	return state, nil
}

// describeSettingsDifference returns a message that names the first setting that differs, with both values.
func describeSettingsDifference(saved, current settings) string {
	for field, a := range reflect.ValueOf(saved).Fields() {
		if b := reflect.ValueOf(current).FieldByIndex(field.Index); !a.Equal(b) {
			return fmt.Sprintf("the checkpoint has %s %v, not %v", field.Tag.Get("json"), a, b)
		}
	}
	return ""
}

// computeChecksum returns the CRC-32 of the rows, their labels or pairs, and the caller's validation data v.
func (s dataSplit) computeChecksum(v *Validation) (sum uint32) {
	addRows := func(x dataset) {
		for i := range x.countRows() {
			sum = addToChecksum(sum, x.getRow(i))
		}
	}
	addRows(s.x)
	for _, lists := range s.full.sampler.source.getRowLists() {
		sum = addToChecksum(addToChecksum(sum, lists.starts), lists.rows)
	}
	if v != nil {
		addRows(dataset{v.X, v.Gallery})
		sum = addToChecksum(addToChecksum(addToChecksum(sum, v.Labels), v.GalleryLabels), v.Pairs)
	}
	return sum
}

func addToChecksum[T float32 | int32 | int | hinge.Pair](sum uint32, values []T) uint32 {
	for from := 0; from < len(values); from += matrix.MaxValuesPerCall {
		chunk := values[from:min(from+matrix.MaxValuesPerCall, len(values))]
		sum = crc32.Update(sum, crc32.IEEETable, unsafe.Slice((*byte)(unsafe.Pointer(&chunk[0])), len(chunk)*int(unsafe.Sizeof(chunk[0]))))
	}
	return sum
}
