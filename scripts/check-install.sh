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
    env -i HOME="$root/home" PATH="$root/bin:$PATH" "$checkout/scripts/main-job.sh" termkeep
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
