#!/usr/bin/env bash
# Has an installed termkeep record a command over MCP, and then recall and draw it.
# Usage: scripts/main-job.sh TERMKEEP [ARGUMENT...]     Run it in a scratch folder, with a scratch HOME.
set -euo pipefail

# The server stops when its input ends, so the input stays open until the answer has come.
coproc server { "$@" mcp; }
printf '%s\n' \
    '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"check","version":"1"}}}' \
    '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"term_run","arguments":{"session":"s","command":"echo walrus; (exit 3)"}}}' >&"${server[1]}"
input=${server[1]}
read -r answer <&"${server[0]}"
read -r answer <&"${server[0]}"
exec {input}>&-
wait
[[ $answer == *'exit=3 trace=trace:1'* ]]
[[ $("$@" recall walrus) == *trace:1* ]]
"$@" screenshot s -o shot.png >/dev/null
[ -s shot.png ]
"$@" doctor >/dev/null
