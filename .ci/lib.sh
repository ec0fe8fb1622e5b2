# Shared by the scripts in this directory, which all run from the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}
lint_tools=$cache/hinge-lint
guest_kernel=$cache/hinge-guest/vmlinuz
PATH=$PATH:$lint_tools/bin

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
	echo "$0: $*" >&2
	exit 1
}

# run_step prints a command, runs it and says how long it took.
run_step() {
	local start=$SECONDS
	echo "--- $*"
	"$@"
	echo "--- $((SECONDS - start)) s: $*"
}

# list_modules lists the directories that hold a go.mod.
list_modules() { git ls-files '*go.mod' | xargs dirname; }

# list_libraries lists the packages that users import to train and serve.
list_libraries() { go list ./... | grep -E "^$(go list -m)(/(kernels|nearest|metric|modelfile|model/[a-z]*))?$"; }

# list_kernel_users lists the packages, except the file formats and programs, whose results depend on the ISA.
list_kernel_users() {
	go list -f '{{.ImportPath}} {{.Deps}} {{.TestImports}} {{.XTestImports}}' ./... |
		awk '/\/internal\/isa/ && $1 !~ /\/(cmd|examples|format)(\/|$)/ { print $1 }'
}

# list_isa_tested_packages lists the packages whose tests run on every ISA.
list_isa_tested_packages() {
	go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/\[.*\/isatest/ { print $1 }'
}
