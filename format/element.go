package format

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/hinge/hinge/format/internal/columnar"
)

// tabulate decodes every value of one or two bytes in advance, where the array has enough of them to repay it.
func (a *array) tabulate(count int) {
	if a.width > 2 || count < 1<<(8*a.width) {
		return
	}
	a.table = make([]float32, 1<<(8*a.width))
	for i := range a.table {
		a.table[i] = float32(a.number([]byte{byte(i), byte(i >> 8)}))
	}
}

// convert decodes raw into dst. On failure it returns the place of the value that float32 cannot hold.
func (a *array) convert(dst []float32, raw []byte) (int, error) {
	switch len(a.table) {
	case 1 << 8:
		table := (*[1 << 8]float32)(a.table)
		for i, b := range raw[:len(dst)] {
			dst[i] = table[b]
		}
		return 0, nil
	case 1 << 16:
		table := (*[1 << 16]float32)(a.table)
		for i := range dst {
			dst[i] = table[binary.LittleEndian.Uint16(raw[2*i:])]
		}
		return 0, nil
	}
	isDouble := a.kind == 'f' && a.width == 8 && !a.bigEndian // NumPy's default, and so worth a path of its own
	for i := range dst {
		var wide float64
		if isDouble {
			wide = math.Float64frombits(binary.LittleEndian.Uint64(raw[8*i:]))
		} else {
			wide = a.number(raw[i*a.width:])
		}
		if dst[i] = float32(wide); math.Abs(wide) > math.MaxFloat32 {
			if _, err := narrow(wide); err != nil {
				return i, err
			}
		}
	}
	return 0, nil
}

// number decodes the value at the start of raw.
func (a *array) number(raw []byte) float64 {
	switch {
	case a.pixels:
		return float64(raw[0]) / 255
	case a.kind == 'i':
		return float64(a.signed(raw))
	case a.kind == 'B':
		return float64(math.Float32frombits(uint32(a.bits(raw)) << 16))
	case a.kind != 'f':
		return float64(a.bits(raw))
	case a.width == 2:
		return columnar.Half(uint16(a.bits(raw)))
	case a.width == 4:
		return float64(math.Float32frombits(uint32(a.bits(raw))))
	}
	return math.Float64frombits(a.bits(raw))
}

func (a *array) bits(raw []byte) (value uint64) {
	switch a.width {
	case 1:
		value = uint64(raw[0])
	case 2:
		value = uint64(binary.LittleEndian.Uint16(raw))
	case 4:
		value = uint64(binary.LittleEndian.Uint32(raw))
	default:
		value = binary.LittleEndian.Uint64(raw)
	}
	if a.bigEndian {
		return bits.ReverseBytes64(value) >> (64 - 8*a.width)
	}
	return value
}

func (a *array) signed(raw []byte) int64 {
	unused := 64 - 8*a.width
	return int64(a.bits(raw)<<unused) >> unused
}
