# shellcheck shell=bash disable=SC2034
# What the scripts share. Sourced, not run.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gatelatch
openclaw=$cache/openclaw-2026.9.6
# Debian's, which sees the python3-* packages.
python=/usr/bin/python3

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# With --help among the arguments, prints the script's opening comment and exits.
offer_help() {
	case " $* " in *" --help "* | *" -h "*)
		sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
		exit 0
		;;
	esac
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
	local folder=$root/$1 generator=()
	shift
	[ -f "$folder/CMakeCache.txt" ] || generator=(-G Ninja)
	cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
}

# build FOLDER [CMAKE_OPTION...]
build() {
	say "building in $1/"
	configure "$@"
	NINJA_STATUS='' cmake --build "$root/$1" --parallel "$(nproc)" |
		{ grep -Ev '^(Building|Generating|Linking|Re-checking|ninja: no work)' >&2 || true; }
}

# The two builds that the tests run on. In CI a warning is an error.
build_plain() {
	build build-plain -DGATELATCH_TESTS=ON -DGATELATCH_WERROR="${CI:+ON}"
}

build_asan() {
	build build-asan -DGATELATCH_TESTS=ON -DGATELATCH_WERROR="${CI:+ON}" \
		-DGATELATCH_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=Debug \
		-DCMAKE_C_FLAGS_DEBUG='-g1 -Og'
}
