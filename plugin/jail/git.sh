#!/bin/sh
# git in a jail. The workspace's own .git is read-only here, so `add` and `commit` in that
# repository go to the plugin; see backup.js. All else goes to the real git.

find_git() {
	IFS=:
	for folder in $PATH; do
		git=$folder/git
		[ "$folder" != "${0%/*}" ] && [ -f "$git" ] && [ -x "$git" ] && unset IFS && return
	done
	echo "git: command not found" >&2
	exit 127
}

find_verb() {
	where=.
	while [ $# -gt 1 ]; do
		case $1 in
		-C) case $2 in /*) where=$2 ;; *) where=$where/$2 ;; esac && shift ;;
		-c) shift ;;
		-P | --no-pager) ;;
		*) break ;;
		esac
		shift
	done
	verb=$1
}

find_git
find_verb "$@"
[ "$verb" = add ] || [ "$verb" = commit ] || exec "$git" "$@"
# shellcheck disable=SC3013
[ "$("$git" -C "$where" rev-parse --absolute-git-dir 2>/dev/null)" -ef /workspace/.git ] ||
	exec "$git" "$@"

input=
for word; do
	case $word in - | -F- | --file=- | --pathspec-from-file=-) input=$(cat) ;; esac
done
# credential-cache is git's own client for a Unix socket, and so needs no other program.
answer=$(printf '\0%s' "$(cd "$where" && pwd -P)" "$input" "$("$git" config user.name)" \
	"$("$git" config user.email)" "$@" |
	"$git" credential-cache --socket /run/gatelatch-git get)
if [ -z "$answer" ]; then
	echo "git: gatelatch did not answer; try again. In a VM, only the operator commits here." >&2
	exit 128
fi
printf '%s\n' "$answer" | sed -n '1d; s/^2//p' >&2
printf '%s\n' "$answer" | sed -n '1d; s/^1//p'
exit "${answer%%[!0-9]*}"
