package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/hinge/hinge/format/internal/columnar"
)

// element says what a column's stored values mean. Dates and times are not numbers.
type element struct {
	isNumber, isUnsigned, isHalf, isDecimal, isUUID bool
	scale                                           int // of a decimal
}

func newElement(t parquet.Type) element {
	logical := t.LogicalType()
	if logical == nil || logical.Value == nil {
		return element{isNumber: t.Kind() != parquet.ByteArray && t.Kind() != parquet.FixedLenByteArray && t.Kind() != parquet.Int96}
	}
	switch meaning := logical.Value.(type) {
	case *format.IntType:
		return element{isNumber: true, isUnsigned: !meaning.IsSigned}
	case *format.Float16Type:
		return element{isNumber: true, isHalf: true}
	case *format.DecimalType:
		return element{isNumber: true, isDecimal: true, scale: int(meaning.Scale)}
	case *format.UUIDType:
		return element{isUUID: true}
	}
	return element{}
}

func (e element) number(v parquet.Value) float64 {
	var number float64
	switch kind := v.Kind(); {
	case e.isHalf:
		return columnar.Half(binary.LittleEndian.Uint16(v.ByteArray()))
	case kind == parquet.Float:
		return float64(v.Float())
	case kind == parquet.Double:
		return v.Double()
	case kind == parquet.Int32 && !e.isUnsigned:
		number = float64(v.Int32())
	case kind == parquet.Int64 && !e.isUnsigned:
		number = float64(v.Int64())
	case kind == parquet.ByteArray || kind == parquet.FixedLenByteArray: // two's complement, high byte first
		raw := v.ByteArray()
		whole := new(big.Int).SetBytes(raw)
		if raw[0] >= 0x80 {
			whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		number, _ = whole.Float64()
	default:
		number = float64(unsigned(v))
	}
	return number / math.Pow10(e.scale)
}

func unsigned(v parquet.Value) uint64 {
	if v.Kind() == parquet.Int32 {
		return uint64(v.Uint32())
	}
	return v.Uint64()
}

func (e element) appendText(text []byte, v parquet.Value) []byte {
	switch kind := v.Kind(); {
	case v.IsNull():
		return text
	case e.isUUID:
		id := v.ByteArray()
		return fmt.Appendf(text, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	case e.isUnsigned:
		return strconv.AppendUint(text, unsigned(v), 10)
	case !e.isHalf && !e.isDecimal && kind != parquet.Float && kind != parquet.Double:
		return append(text, v.String()...)
	case math.IsNaN(e.number(v)):
		return text
	case kind == parquet.Float || e.isHalf:
		return strconv.AppendFloat(text, e.number(v), 'f', -1, 32)
	}
	return strconv.AppendFloat(text, e.number(v), 'f', -1, 64)
}

func eachValue(page parquet.Page, visit func(parquet.Value)) error {
	reader, values := page.Values(), make([]parquet.Value, 256)
	for {
		n, err := reader.ReadValues(values)
		for _, value := range values[:n] {
			visit(value)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || n == 0 {
			return errDamaged
		}
	}
}

// numberReader gathers the values of pages that have no nulls.
type numberReader struct {
	element
	values     []float32
	dictionary parquet.Dictionary
	entries    []float32 // the dictionary's
}

func (r *numberReader) add(page parquet.Page) (err error) {
	dictionary := page.Dictionary()
	if dictionary == nil {
		r.values, err = r.appendPlain(r.values, page)
		return err
	}
	if dictionary != r.dictionary {
		r.dictionary = dictionary
		r.entries, err = r.appendPlain(r.entries[:0], dictionary.Page())
	}
	data, values := page.Data(), r.values
	for _, index := range data.Int32() {
		values = append(values, r.entries[index])
	}
	r.values = values
	return err
}

func (e element) appendPlain(values []float32, page parquet.Page) (_ []float32, errRange error) {
	add := func(wide float64) {
		if values = append(values, float32(wide)); math.Abs(wide) > math.MaxFloat32 && !math.IsInf(wide, 0) {
			errRange = fmt.Errorf("%g is too large for float32", wide)
		}
	}
	switch data := page.Data(); page.Type().Kind() {
	case parquet.Float:
		return append(values, data.Float()...), nil
	case parquet.Double:
		for _, wide := range data.Double() {
			add(wide)
		}
	default:
		if err := eachValue(page, func(v parquet.Value) { add(e.number(v)) }); err != nil {
			return values, err
		}
	}
	return values, errRange
}
