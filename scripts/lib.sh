# shellcheck shell=bash disable=SC2034
# What the scripts share. Sourced, not run.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gatelatch
# The releases of OpenClaw that gatelatch knows, oldest first.
mapfile -t releases < <(sed -n 's/^  "\([0-9.]*\)": .*/\1/p' "$root/plugin/releases.json")
openclaw=$cache/openclaw-${releases[-1]}
# Debian's, which sees the python3-* packages.
python=/usr/bin/python3
# What the build needs besides h2o, which in turn needs wslay.
build_libraries=(
	libc6-dev libuv1-dev libjwt-dev libssl-dev liblmdb-dev libyaml-dev libseccomp-dev libjansson-dev
	libcurl4-openssl-dev libhttp-parser-dev zlib1g-dev libqrencode-dev libzstd-dev libwslay1
)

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

# The address of Debian's archive, as this machine's apt has it.
debian_mirror() {
	# shellcheck disable=SC2016
	local mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' |
		sed -n 1p)}

	[ -n "$mirror" ] || die "apt knows no Debian mirror; run apt-get update, or set DEBIAN_MIRROR"
	echo "$mirror"
}

# debian_root SUITE FOLDER [MMDEBSTRAP_OPTION...] makes a Debian system with that one apt source.
debian_root() {
	local mirror settings

	mirror=$(debian_mirror)
	settings=$(apt-config dump Acquire::http Acquire::https Acquire::Check-Valid-Until \
		Acquire::Check-Date)
	say "making a Debian $1 system in $2"
	rm -rf --one-file-system "$2" "$2.partial"
	mmdebstrap --quiet --variant=apt --aptopt="$settings" "${@:3}" "$1" "$2.partial" \
		"deb $mirror $1 main"
	mv "$2.partial" "$2"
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
