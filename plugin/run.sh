#!/bin/sh
# Runs the installed termkeep for the plugin's server and hooks.

binary=$(command -v termkeep || echo "${TERMKEEP_HOME:-$HOME/.termkeep}/bin/termkeep")
# npm's launcher would start Node for each hook, so the binary beside it is run.
launcher=$(readlink -f "$binary")
case $launcher in *.js)
    for real in "${launcher%/*}"/node_modules/termkeep-*/termkeep "${launcher%/*}"/../termkeep-*/termkeep; do
        [ -x "$real" ] && binary=$real && break
    done
esac

if [ ! -x "$binary" ]; then
    missing="The termkeep plugin needs the termkeep binary on the PATH. See docs/install.md in termkeep's repository."
    [ "$1" = hook ] || { echo "$missing" >&2; exit 1; }
    if grep -q '"hook_event_name": *"SessionStart"'; then echo "{\"systemMessage\": \"$missing\"}"; fi
    exit 0
fi

# What `termkeep setup` has registered does the work, so nothing is captured or offered twice.
if grep -qs ' hook claude-code"' "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json"; then
    [ "$1" = hook ] && exec cat >/dev/null
    exec "$binary" "$@" --disable terminal,memory
fi
exec "$binary" "$@"
