package hinge

import "github.com/hinge/hinge/internal/vector"

// Features receives a feature vector Φ term by term, and stores none of it: each term is accumulated directly
// into a dot product or a sum. Terms with the same index are summed. An index outside Φ panics.
type Features struct {
	mode    featureMode
	factor  float64
	weights []float32
	dot     float64
	sum     []float64
	touched []int
}

type featureMode uint8

const (
	dotWeights   featureMode = iota // dot += weights·Φ
	addToWeights                    // weights += factor·Φ
	addToSum                        // sum += factor·Φ
	addAndTrack                     // as addToSum, and appends to touched each index at which sum was 0
)

// FeatureVector returns Φ(x_i, y) as a new dense vector, for tests and inspection.
func FeatureVector[Y any](p Structure[Y], i int, y Y) []float64 {
	_, dim := p.Size()
	phi := Features{mode: addToSum, factor: 1, sum: make([]float64, dim)}
	p.Features(&phi, i, y)
	return phi.sum
}

// Add adds value to Φ[index].
func (f *Features) Add(index int, value float32) { f.addValue(index, float64(value)) }

func (f *Features) addValue(index int, value float64) {
	switch f.mode {
	case dotWeights:
		f.dot += float64(f.weights[index]) * value
	case addToWeights:
		f.weights[index] += float32(f.factor * value)
	case addToSum:
		f.sum[index] += f.factor * value
	case addAndTrack:
		if f.sum[index] == 0 {
			f.touched = append(f.touched, index)
		}
		f.sum[index] += f.factor * value
	}
}

// AddDense adds scale·x[j] to Φ[offset+j] for every j.
func (f *Features) AddDense(offset int, x []float32, scale float32) {
	factor := f.factor * float64(scale)
	switch f.mode {
	case dotWeights:
		f.dot += float64(scale) * vector.Dot64(f.weights[offset:offset+len(x)], x)
	case addToWeights:
		vector.AddScaled(f.weights[offset:offset+len(x)], x, float32(factor))
	case addToSum:
		vector.AddScaled64(f.sum[offset:offset+len(x)], x, factor)
	case addAndTrack:
		for j, value := range x {
			f.addValue(offset+j, float64(scale)*float64(value))
		}
	}
}

// AddSparse adds scale·value[k] to Φ[offset+index[k]] for every k.
func (f *Features) AddSparse(offset int, index []int32, value []float32, scale float32) {
	f.AddStrided(offset, 1, index, value, scale)
}

// AddStrided adds scale·value[k] to Φ[offset+stride·index[k]] for every k. It suits a feature-major layout,
// in which the weights of one feature for all classes are contiguous.
func (f *Features) AddStrided(offset, stride int, index []int32, value []float32, scale float32) {
	value = value[:len(index)]
	switch f.mode {
	case dotWeights:
		var dot float64
		for k, j := range index {
			dot += float64(f.weights[offset+stride*int(j)]) * float64(value[k])
		}
		f.dot += float64(scale) * dot
	case addToSum:
		factor, sum := f.factor*float64(scale), f.sum
		for k, j := range index {
			sum[offset+stride*int(j)] += factor * float64(value[k])
		}
	default:
		for k, j := range index {
			f.addValue(offset+stride*int(j), float64(scale)*float64(value[k]))
		}
	}
}
