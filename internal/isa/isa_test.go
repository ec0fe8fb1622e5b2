package isa

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestMain lets a test run this binary as a child process, to observe the ISA that is selected at start-up.
func TestMain(m *testing.M) {
	if os.Getenv("HINGE_PRINT_ISA") != "" {
		fmt.Print(Active)
		return
	}
	m.Run()
}

func TestRequestNeverExceedsDetectedISA(t *testing.T) {
	// For each highest supported ISA, the expected results of requesting generic, avx2, avx512 and neon.
	for highest, expected := range map[ISA][len(All)]ISA{
		Generic: {Generic, Generic, Generic, Generic},
		AVX2:    {Generic, AVX2, AVX2, AVX2},
		AVX512:  {Generic, AVX2, AVX512, AVX512},
		NEON:    {Generic, NEON, NEON, NEON},
	} {
		for i, request := range All {
			actual, reason := selectISA(highest, "detected", request.String())
			if actual != expected[i] {
				t.Errorf("HINGE_ISA=%s on %s gives %s, expected %s", request, highest, actual, expected[i])
			}
			if rejected := strings.Contains(reason, "is not supported"); rejected != (actual != request) {
				t.Errorf("HINGE_ISA=%s on %s gives the reason %q", request, highest, reason)
			}
		}
	}
}

func TestRequestParsing(t *testing.T) {
	for _, c := range []struct {
		request  string
		expected ISA
		reason   string
	}{
		{"", AVX512, "detected"},
		{" AVX2\n", AVX2, "HINGE_ISA"},
		{"sse2", AVX512, `"sse2" is not a known ISA`},
	} {
		if actual, reason := selectISA(AVX512, "detected", c.request); actual != c.expected || !strings.Contains(reason, c.reason) {
			t.Errorf("HINGE_ISA=%q gives %s (%s), expected %s (%s)", c.request, actual, reason, c.expected, c.reason)
		}
	}
}

// An emulator that fell back to a lower ISA would pass every other test without running the intended kernels.
func TestExpectedISA(t *testing.T) {
	expected := os.Getenv("HINGE_EXPECTED_ISA")
	if expected == "" {
		t.Skip("HINGE_EXPECTED_ISA is not set")
	}
	if Active.String() != expected {
		t.Fatalf("the active ISA is %s (%s), expected %s", Active, Reason, expected)
	}
}

func TestEnvironmentLowersISA(t *testing.T) {
	if os.Getenv("QEMU_CPU") != "" {
		t.Skip("a child process would run outside the emulator")
	}
	withoutAVX512, withoutAVX2 := detected, detected
	if AVX2.Supported() {
		withoutAVX512, withoutAVX2 = AVX2, Generic
	}
	for _, c := range []struct {
		godebug, request string
		expected         ISA
	}{
		{"", "", detected},
		{"", "generic", Generic},
		{"cpu.all=off", "", Generic},
		{"cpu.all=off", detected.String(), Generic},
		{"cpu.avx=off", "", withoutAVX2},
		{"cpu.avx2=off", "avx512", withoutAVX2},
		{"cpu.fma=off", "avx2", withoutAVX2},
		{"cpu.avx512=off", "", withoutAVX512},
		{"cpu.avx512f=off", "avx512", withoutAVX512},
		{"cpu.avx512dq=off", "", withoutAVX512},
		{"cpu.avx512bw=off", "", withoutAVX512},
		{"cpu.avx512vl=off", "", withoutAVX512},
	} {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), "HINGE_PRINT_ISA=1", "GODEBUG="+c.godebug, "HINGE_ISA="+c.request)
		actual, err := child.Output()
		if err != nil {
			t.Fatal(err)
		}
		if string(actual) != c.expected.String() {
			t.Errorf("GODEBUG=%s HINGE_ISA=%s gives %s, expected %s", c.godebug, c.request, actual, c.expected)
		}
	}
}
