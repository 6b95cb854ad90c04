#!/usr/bin/env bash
# Builds an archive for `cargo binstall`, a wheel and npm packages into dist/.
# Usage: scripts/package.sh [TARGET...]     Default: this machine's. Another needs its Rust standard library.
# BINARY packs that file and builds nothing. DIST is another folder. It needs Rust, npm and python3 with venv.
set -euo pipefail
cd "$(dirname "$0")/.."

glibc=2.28
build=${CARGO_TARGET_DIR:-$PWD/target}
tools=$build/package-tools
dist=${DIST:-$PWD/dist}
field() { sed -n "s/^$1 = \"\(.*\)\"$/\1/p" Cargo.toml | head -n 1; }
version=$(field version)
description=$(field description)
platforms=(linux-x64 linux-arm64 darwin-x64 darwin-arm64)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist"

need() {
    [ -d "$tools" ] || python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# Zig links against an older glibc than this machine's, and brings a C++ library for each target.
compile() {
    case $1 in
    *-linux-gnu)
        need cargo-zigbuild==0.24.1 ziglang==0.15.2
        # Zig's compiler refuses the AVX-512 routines of simdutf, which the emulator links. Those for AVX2 remain.
        CXXFLAGS=-DSIMDUTF_IMPLEMENTATION_ICELAKE=0 TERMKEEP_PLAIN_LINK=1 PATH=$tools/bin:$PATH \
            cargo zigbuild --profile dist --locked --target "$1.$glibc"
        ;;
    *) MACOSX_DEPLOYMENT_TARGET=11.0 cargo build --profile dist --locked --target "$1" ;;
    esac
}

# A folder with the licences.
folder() {
    mkdir -p "$stage/$1"
    cp -R LICENSE licenses "$stage/$1"
    echo "$stage/$1"
}

archive() {
    local name=termkeep-v$version-$target dir
    dir=$(folder "$name")
    cp packaging/README.md "$dir"
    install -m 755 "$binary" "$dir/termkeep"
    tar -czf "$dist/$name.tar.gz" -C "$stage" "$name"
}

# The binary is the wheel's script, so no Python starts before it.
wheel() {
    local root=$stage/wheel-$target info=termkeep-$version.dist-info
    folder "wheel-$target/$info/licenses" >/dev/null
    mkdir -p "$root/termkeep-$version.data/scripts"
    install -m 755 "$binary" "$root/termkeep-$version.data/scripts/termkeep"
    printf '%s\n' 'Wheel-Version: 1.0' 'Generator: package.sh' 'Root-Is-Purelib: false' "Tag: py3-none-$1" >"$root/$info/WHEEL"
    printf '%s\n' 'Metadata-Version: 2.4' 'Name: termkeep' "Version: $version" "Summary: $description" \
        'License-Expression: MIT' 'Description-Content-Type: text/markdown' '' | cat - packaging/README.md >"$root/$info/METADATA"
    need wheel==0.45.1
    "$tools/bin/wheel" pack --dest-dir "$dist" "$root" >/dev/null
}

# A package in a folder, with further fields of its manifest.
npm_pack() {
    local dir=$1 name=$2
    shift 2
    echo '{}' >"$dir/package.json"
    (cd "$dir" && npm pkg set name="$name" version="$version" description="$description" license=MIT "$@" &&
        npm pack --silent --pack-destination "$dist" >/dev/null)
}

npm_platform() {
    local dir libc=()
    dir=$(folder "npm-$1")
    install -m 755 "$binary" "$dir/termkeep"
    [[ $1 != linux-* ]] || libc=('libc[0]=glibc')
    npm_pack "$dir" "termkeep-$1" "os[0]=${1%-*}" "cpu[0]=${1#*-}" ${libc[@]+"${libc[@]}"}
}

npm_launcher() {
    local dir platform optional=()
    dir=$(folder npm)
    cp packaging/README.md packaging/npm/termkeep.js "$dir"
    for platform in "${platforms[@]}"; do optional+=("optionalDependencies.termkeep-$platform=$version"); done
    npm_pack "$dir" termkeep type=module bin.termkeep=termkeep.js 'engines.node=>=18' "${optional[@]}"
}

[ $# -gt 0 ] || set -- "$(rustc -vV | sed -n 's/^host: //p')"
for target; do
    case $target in
    x86_64-unknown-linux-gnu) platform=linux-x64 tag=manylinux_${glibc/./_}_x86_64 ;;
    aarch64-unknown-linux-gnu) platform=linux-arm64 tag=manylinux_${glibc/./_}_aarch64 ;;
    x86_64-apple-darwin) platform=darwin-x64 tag=macosx_11_0_x86_64 ;;
    aarch64-apple-darwin) platform=darwin-arm64 tag=macosx_11_0_arm64 ;;
    *) echo "there is no package for $target, only for Linux with glibc and macOS, on x86_64 and aarch64" >&2 && exit 2 ;;
    esac
    [ -n "${BINARY:-}" ] || compile "$target"
    binary=${BINARY:-$build/$target/dist/termkeep}
    archive
    wheel "$tag"
    npm_platform "$platform"
done
npm_launcher
ls -l "$dist"
