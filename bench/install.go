package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const fashionDirectory = "/usr/share/datasets/fashion-mnist"

var condaPackages = []string{
	"python=3.12", "libblas=*=*openblas", "pytorch=*=cpu_generic*",
	"pytorch-metric-learning", "faiss-cpu", "scikit-learn", "python-crfsuite", "jax", "jaxlib=*=cpu*",
}

// getInterpreterPath returns the path of the Python interpreter that has the peers, and installs them on first use.
var getInterpreterPath = sync.OnceValue(func() string {
	prefix := filepath.Join(mustGet(os.UserCacheDir()), "hinge-peers")
	path := filepath.Join(prefix, "bin", "python")
	if !fileExists(filepath.Join(prefix, "lib", "python3.12", "site-packages", "jax")) {
		log.Println("installing the peers from conda-forge into", prefix)
		runCommand(exec.Command("micromamba", append([]string{"create", "-y", "-q", "-p", prefix, "-c", "conda-forge"}, condaPackages...)...))
	}
	return path
})

// ensureDebianPackage installs packageName unless installedFile, which belongs to that package, exists.
func ensureDebianPackage(packageName, installedFile string) {
	if fileExists(installedFile) {
		return
	}
	if os.Geteuid() != 0 {
		checkError(fmt.Errorf("%s is missing: run sudo apt-get install %s", installedFile, packageName))
	}
	log.Println("installing", packageName)
	runCommand(exec.Command("apt-get", "update"))
	runCommand(exec.Command("apt-get", "install", "-y", packageName))
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// avx2LimitVariables are the environment variables that disable AVX-512 in the Python peers.
var avx2LimitVariables = []string{
	"OPENBLAS_CORETYPE=Haswell", "ATEN_CPU_CAPABILITY=avx2", "ONEDNN_MAX_CPU_ISA=AVX2", "FAISS_OPT_LEVEL=avx2",
	"NPY_DISABLE_CPU_FEATURES=X86_V4 AVX512_ICL AVX512_SPR", "XLA_FLAGS=--xla_cpu_max_isa=AVX2",
	"OPENBLAS_L2_SIZE=512", // OpenBLAS's Haswell dgemm crashes with block sizes for a larger cache
}

// newPythonCommand returns a command that runs a script in peers/, with the environment variables that make it fastest.
func (env *environment) newPythonCommand(script string, args ...string) *exec.Cmd {
	cmd := exec.Command(getInterpreterPath(), append([]string{filepath.Join("peers", script)}, args...)...)
	// An inherited core type or cache size can halve OpenBLAS's speed.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "OPENBLAS_") })
	threads := strconv.Itoa(env.workerCount)
	cmd.Env = append(cmd.Env, "OPENBLAS_NUM_THREADS="+threads, "OMP_NUM_THREADS="+threads, "PYTHONDONTWRITEBYTECODE=1",
		// Freed memory stays mapped, so that no peer is timed on page faults.
		"MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=4000000000")
	if env.ISA == "avx2" {
		cmd.Env = append(cmd.Env, avx2LimitVariables...)
	}
	return cmd
}

// runCommand runs cmd and returns its standard output. On an error it fails the case with cmd's standard error.
func runCommand(cmd *exec.Cmd) []byte {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		checkError(fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, bytes.TrimSpace(stderr.Bytes())))
	}
	return stdout
}
