//go:build !purego

#include "textflag.h"

// func disableFlushToZero()
TEXT ·disableFlushToZero(SB), NOSPLIT, $8-0
	STMXCSR 0(SP)
	ANDL    $~0x8040, 0(SP)
	LDMXCSR 0(SP)
	RET
