package vm

import (
	"strings"
	"testing"
)

func TestInterleaveRejectsMismatchedStreams(t *testing.T) {
	for name, streams := range map[string][2][]Op{
		"shorter second stream": {{OpIota, OpIota}, {OpIota}},
		"longer second stream":  {{OpIota}, {OpIota, OpIota}},
		"empty first stream":    {{}, {OpIota}},
		"empty second stream":   {{OpIota}, {}},
		"different operation":   {{OpIota}, {OpConst}},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				const expected = "interleaved streams have different operations"
				actual := recover()
				if message, _ := actual.(string); !strings.Contains(message, expected) {
					t.Errorf("got panic value %v, expected a message that contains %q", actual, expected)
				}
			}()
			var m Machine
			m.Interleave(len(streams), func(i int) {
				for _, op := range streams[i] {
					m.emitVectorOp(op, 0)
				}
			})
		})
	}
}
