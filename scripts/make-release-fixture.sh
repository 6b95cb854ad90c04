#!/usr/bin/env bash
# Stores one of everything with the given binary, and packs the data folder for tests/person/releases.rs.
# Usage: scripts/make-release-fixture.sh target/release/termkeep COMMIT
set -euo pipefail
binary=$(realpath "$1")
archive=$(realpath "$(dirname "$0")/..")/tests/person/releases/$("$binary" --version | cut -d' ' -f2)-$2.tar.gz
[ ! -e "$archive" ] || { echo "$archive exists, and a released fixture is never made again" >&2; exit 1; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
scrubbed() { env -i HOME="$scratch" PATH="$PATH" LANG=C.UTF-8 SHELL=bash "$@"; }
termkeep() { scrubbed "$binary" "$@" >/dev/null; }
git() { scrubbed git -c user.name=test -c user.email=test@example.com "$@"; }
conversation=one
hook() { printf '{"session_id":"%s","cwd":"%s","hook_event_name":"%s",%s}' "$conversation" "$PWD" "$1" "$2" | termkeep hook claude-code; }

mkdir -m 700 "$scratch/.termkeep" "$scratch/app"
printf '[redact]\npatterns = ["ACME-[0-9]+"]\n[storage]\nsession_mb = 64\n' >"$scratch/.termkeep/config.toml"
echo "PS1='$ '" >"$scratch/.bashrc"
cd "$scratch/app"
git init -q
git remote add origin https://example.com/team/app.git
echo one >notes.txt && git add . && git commit -qm first

check="test -f flag || { echo 'error: missing flag file'; false; }"
termkeep run -s build "$check" || true
termkeep run -s build 'touch flag'
termkeep run -s build "$check"
termkeep resize build --cols 90 --rows 30
termkeep run -s build 'echo token=abc123 漢字'
termkeep stop build

termkeep remember 'The port is 3000'
termkeep remember 'The port is 4000' --type decision --file notes.txt --evidence trace:1 --supersedes memory:1
termkeep feedback memory:2 helpful
termkeep remember 'Waiting for a certificate' --type blocker
hook UserPromptSubmit '"prompt":"Please fix the parser"'
hook Stop '"last_assistant_message":"The parser is fixed"'

termkeep task create --title 'Ship the flag'
termkeep task add-step --title 'The flag exists' --check 'test -f flag'
termkeep task verify --step 1
termkeep task note --kind dead_end --note 'Polling was too slow'
echo two >>notes.txt && git add notes.txt && echo three >>notes.txt
termkeep checkpoint --note 'half done'
termkeep handoff --to codex --note 'over to you'

termkeep start -s typed --script
termkeep run -s typed 'echo from a tape'
termkeep stop typed
termkeep export typed --format tape -o "$scratch/typed.tape"

printf '#!/bin/sh\necho "an early otter"; echo "error: the otter is lost"; echo end; exit 1\n' >lint.sh && chmod +x lint.sh
termkeep run -s observed './lint.sh | tail -1'
termkeep run -s observed 'git reset -q --hard'
termkeep stop observed
termkeep undo
conversation=two
hook UserPromptSubmit '"prompt":"Find the otter"'
hook PostToolUse '"tool_name":"TodoWrite","tool_use_id":"0","tool_input":{"todos":[{"content":"Search the riverbank","status":"pending"}]},"tool_response":{}'
hook Stop '"last_assistant_message":"Lint passes."'
termkeep feedback help:1 harmful

git init -q --bare "$scratch/hub.git" --template=
git config "url.$scratch/hub.git.insteadOf" https://example.com/team/app.git
termkeep memory share memory:2
termkeep sync
hook PostToolUse '"tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"echo a spooled walrus"},"tool_response":{}'

tar --owner=0 --group=0 --numeric-owner -czf "$archive" -C "$scratch" .termkeep hub.git typed.tape
echo "$archive"
