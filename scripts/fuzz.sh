#!/usr/bin/env bash
# Fuzzes each parser for SECONDS, or only the targets that are named. Needs `cargo install cargo-fuzz`.
# Usage: scripts/fuzz.sh [SECONDS] [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-60}
targets=("${@:2}")
all=$(cargo fuzz list --fuzz-dir .fuzz | xargs)
[ ${#targets[@]} -gt 0 ] || read -ra targets <<<"$all"

# The parsers hold no unsafe code, so they run without a sanitizer, which lets stable Rust build them.
for target in "${targets[@]}"; do
    mkdir -p ".fuzz/corpus/$target"
    cargo fuzz run --fuzz-dir .fuzz --sanitizer none --codegen-units 16 "$target" \
        ".fuzz/corpus/$target" ".fuzz/seeds/$target" -- \
        -max_total_time="$seconds" -max_len=2048 -len_control=20 -timeout=10
done
