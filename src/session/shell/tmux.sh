#!/bin/sh
# Stands in for tmux while an rc file is read. After `exec tmux` it starts the shell again, without that file.
[ "$PPID" = "${TERMKEEP_HOST-}" ] || exit 1
own=@ZDOTDIR@
if [ -n "$own" ]; then
    [ -z "${ZDOTDIR+set}" ] || export TERMKEEP_ZDOTDIR="$ZDOTDIR"
    export ZDOTDIR="$own"
fi
export TERMKEEP_SKIP_RC=yes
exec @SHELL@
