#!/usr/bin/env bash
# Installs this machine's packages from dist/ (or DIST) in each way that users do, with no compiler on the PATH.
# Each is set up and does the main job. It needs Linux, npm and python3 with venv.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
dist=${DIST:-$checkout/dist}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

machine=$(uname -m)
wheel=$(echo "$dist"/termkeep-*manylinux*"$machine".whl)
launcher=$(echo "$dist"/termkeep-[0-9]*.tgz)
platform=$(echo "$dist/termkeep-linux-$(node -p process.arch)"-*.tgz)
python=$(python3 -c 'import sys; print(sys.executable)')
"$python" -m venv "$scratch/uv"
"$scratch/uv/bin/pip" install --quiet --disable-pip-version-check uv

# Makes a home whose PATH has only a shell, git and the given programs.
begin() {
    home=$scratch/$1
    shift
    mkdir -p "$home/bin" "$home/project"
    cd "$home/project"
    for program in bash sh env git "$@"; do ln -s "$(command -v "$program")" "$home/bin"; done
    SECONDS=0
}
user() { env -i HOME="$home" PATH="$home/bin" npm_config_offline=true UV_OFFLINE=1 "$@"; }

# Runs setup by the given command, and deletes the caches. What is registered must still be there, and be no script.
finish() {
    local registered
    user "$@" setup claude-code --yes >/dev/null
    rm -rf "$home/.npm" "$home/.cache"
    registered=$(node -p 'require(process.argv[1]).mcpServers.termkeep.command' "$home/.claude.json")
    [ "$(head -c 4 "$registered")" = $'\x7fELF' ]
    grep -qF "$registered hook claude-code" "$home/.claude/settings.json"
    user "$checkout/scripts/main-job.sh" "$registered"
    echo "${home##*/}: installed, set up and used in $SECONDS s, from ${registered/#$home/\~}"
}

begin archive
tar -xzf "$dist"/termkeep-v*-"$machine"-unknown-linux-gnu.tar.gz -C "$home"
finish "$home"/termkeep-v*/termkeep

begin npx node npx
finish npx --yes --package "$launcher" --package "$platform" termkeep

begin npm node npm
user npm install --global --silent --prefix "$home" "$launcher" "$platform"
finish termkeep
user termkeep run 'exit 7' >/dev/null 2>&1 || status=$?
[ "$status" = 7 ]

begin uvx "$scratch/uv/bin/uv" "$scratch/uv/bin/uvx"
finish uvx --quiet --python "$python" --from "$wheel" termkeep

begin pip
user "$python" -m venv "$home/venv"
user "$home/venv/bin/pip" install --quiet --disable-pip-version-check --no-index "$wheel"
finish "$home/venv/bin/termkeep"
