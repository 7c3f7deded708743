#!/bin/sh
# Starts a scripted remote agent, a local agent in Python, and the service in front of both.
# Usage: demo.sh [options of `a2at serve`]
set -eu
here=$(dirname "$0")
a2at=${A2AT:-a2at}
scratch=$(mktemp -d)
started=
trap 'kill $started 2>/dev/null; rm -r "$scratch"' EXIT
trap 'exit 130' INT TERM

# Runs a server in the background, and sets $url to the first line that it prints.
start() {
    : >"$scratch/out"
    "$@" >"$scratch/out" &
    started="$started $!"
    until read -r url <"$scratch/out"; do
        kill -0 $!
        sleep 0.1
    done
}

start "$a2at" mock "$here/travel.yaml"
remote=$url
start python3 "$here/agent.py"
"$a2at" serve "$here/service.yaml" --agent "$url" --remote "travel=$remote" "$@" &
started="$started $!"
wait $!
