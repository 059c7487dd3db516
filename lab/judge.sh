# Waiting, comparing and reporting.

# await SECONDS WHAT COMMAND... repeats a command until it succeeds.
await() {
	local deadline=$((SECONDS + $1))
	until "${@:3}"; do
		((SECONDS < deadline)) || fail "waited $1 s for $2"
		sleep 0.5
	done
}

say() { echo "# [$SECONDS s] $*"; }

# fail ends the lab, even from a subshell, and reports only the first cause.
fail() {
	[ -e failed ] || echo "not ok${check:+ $check}: $*; logs are in $bin/logs" >&2
	touch failed
	kill -USR1 $$
	exit 1
}

begin() { check=$1 began=$SECONDS; }
ok() { echo "ok $check [$((SECONDS - began)) s] $*"; }

# expect WHAT WANTED GOT
expect() { [ "$2" = "$3" ] || fail "$1: expected '$2', got '$3'"; }

# refused WHAT REASON COMMAND...
refused() {
	local said
	said=$("${@:3}" 2>&1 && echo "it succeeded" || :)
	[[ $said == *"$2"* && $said != *"it succeeded" ]] || fail "$1: expected '$2', got '$said'"
}

one_line() { sort | paste -sd ' '; }
