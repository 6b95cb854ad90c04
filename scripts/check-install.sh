#!/usr/bin/env bash
# Installs the committed HEAD in both ways that users do, from a git URL and from the packaged crate,
# and has each binary do its main job outside the checkout. CARGO_TARGET_DIR is shared, if it is set.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$scratch/target}

main_job() {
    local root=$scratch/$1
    mkdir "$root/home" "$root/project"
    cd "$root/project"
    termkeep() { env -i HOME="$root/home" PATH="$root/bin:$PATH" termkeep "$@"; }
    # The server stops when its input ends, so the input stays open until the answer has come.
    coproc server { termkeep mcp; }
    printf '%s\n' \
        '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"check","version":"1"}}}' \
        '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"term_run","arguments":{"session":"s","command":"echo walrus; (exit 3)"}}}' >&"${server[1]}"
    local answer input=${server[1]}
    read -r answer <&"${server[0]}"
    read -r answer <&"${server[0]}"
    exec {input}>&-
    wait
    [[ $answer == *'exit=3 trace=trace:1'* ]]
    [[ $(termkeep recall walrus) == *trace:1* ]]
    termkeep screenshot s -o shot.png
    [ -s shot.png ]
    termkeep doctor >/dev/null
    echo "installed from $1, and it works"
}

cd "$scratch"
cargo install --quiet --locked --git "file://$checkout" --root "$scratch/git"
main_job git

cd "$checkout"
cargo package --quiet --locked --no-verify
version=$("$scratch/git/bin/termkeep" --version | cut -d' ' -f2)
crate=$CARGO_TARGET_DIR/package/termkeep-$version.crate
bytes=$(wc -c <"$crate")
echo "the crate has $bytes bytes"
[ "$bytes" -lt $((10 << 20)) ]
tar -xzf "$crate" -C "$scratch"
cargo install --quiet --locked --path "$scratch/termkeep-$version" --root "$scratch/crate"
main_job crate
