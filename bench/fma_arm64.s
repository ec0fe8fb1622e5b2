#include "textflag.h"

// Twenty independent dependency chains hide the latency of four FMA pipes. This loop is not generated.

#define FMA4(a, b, c, d) \
	VFMLA V30.S4, V31.S4, a.S4; \
	VFMLA V30.S4, V31.S4, b.S4; \
	VFMLA V30.S4, V31.S4, c.S4; \
	VFMLA V30.S4, V31.S4, d.S4

// func fmaNEON(iterations int)
TEXT ·fmaNEON(SB), NOSPLIT, $0-8
	MOVD iterations+0(FP), R0
	VEOR V30.B16, V30.B16, V30.B16
	VEOR V31.B16, V31.B16, V31.B16

loop:
	FMA4(V0, V1, V2, V3)
	FMA4(V4, V5, V6, V7)
	FMA4(V8, V9, V10, V11)
	FMA4(V12, V13, V14, V15)
	FMA4(V16, V17, V18, V19)
	SUBS $1, R0
	BNE  loop
	RET
