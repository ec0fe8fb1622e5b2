package hinge_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/kernels"
)

func FuzzLifted(f *testing.F) {
	for kind := range uint8(len(illconditioned.Kinds)) {
		f.Add(uint64(kind), kind, kind, kind/3, 3+kind, 20-kind, kind/4, int16(100), float32(kind%3*5), kind%4 == 3, []byte{})
	}
	f.Fuzz(func(t *testing.T, seed uint64, kind, form, mode, n, d, classes uint8, margin int16, scale float32, normalize bool, raw []byte) {
		l := hinge.Lifted{Margin: float64(margin) / 100, Form: forms[form%3], Normalize: normalize}
		if scale-scale == 0 {
			l.Scale = math.Abs(float64(scale)) / 1.1
		}
		batch := generateBatch(seed, selectKind(kind), 1+int(n%48+n/224*40), int(d%80), 2+int(classes%12), pairingMode(mode)%pairingModeCount)
		overwriteBits(batch.Z.Data, raw)
		if hasBankDuplicates(batch) {
			batch.Bank, batch.BankLabels, batch.Pairs = kernels.Matrix{}, nil, nil
			batch.Labels = generateBatch(seed, illconditioned.Kinds[0], batch.Z.Rows, 0, 3, byLabels).Labels
		}
		if slices.ContainsFunc(slices.Concat(batch.Z.Data, batch.Bank.Data), func(v float32) bool { return v-v != 0 }) {
			if _, err := l.Evaluate(t.Context(), kernels.Matrix{}, batch, hinge.LiftedOptions{}); !errors.Is(err, hinge.ErrNotFinite) {
				t.Fatalf("got %v for rows that are not finite", err)
			}
			return
		}
		batch.Z = copyStrided(batch.Z, int(seed%3))
		expected, grad := evaluateReference(l, batch), copyStrided(batch.Z, int(seed%2))
		isatest.ForEachSupported(func(isa.ISA) { checkLifted(t, l, grad, batch, expected) })
	})
}
