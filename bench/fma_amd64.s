#include "textflag.h"

// Twelve independent dependency chains hide the latency of two FMA pipes. These loops are not generated.

#define FMA4(a, b, c, d, x, y) \
	VFMADD231PS x, y, a; \
	VFMADD231PS x, y, b; \
	VFMADD231PS x, y, c; \
	VFMADD231PS x, y, d

// func fmaAVX2(iterations int)
TEXT ·fmaAVX2(SB), NOSPLIT, $0-8
	MOVQ iterations+0(FP), CX
	VZEROALL

loop:
	FMA4(Y0, Y1, Y2, Y3, Y12, Y13)
	FMA4(Y4, Y5, Y6, Y7, Y12, Y13)
	FMA4(Y8, Y9, Y10, Y11, Y12, Y13)
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET

// func fmaAVX512(iterations int)
TEXT ·fmaAVX512(SB), NOSPLIT, $0-8
	MOVQ iterations+0(FP), CX
	VZEROALL

loop:
	FMA4(Z0, Z1, Z2, Z3, Z12, Z13)
	FMA4(Z4, Z5, Z6, Z7, Z12, Z13)
	FMA4(Z8, Z9, Z10, Z11, Z12, Z13)
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET
