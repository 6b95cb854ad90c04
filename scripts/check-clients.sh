#!/usr/bin/env bash
# Checks that the real Claude Code, Codex and OpenCode connect after `termkeep setup`.
#
#   scripts/check-clients.sh BINARY [PREFIX]
#
# The clients come from npm, unless PREFIX holds them already. They run in a scratch home with an empty
# environment, and without a network where `unshare` allows that. No account, key or model is involved.
set -euo pipefail

binary=$(realpath "${1:?usage: check-clients.sh BINARY [PREFIX]}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$(realpath -m "${2:-$scratch/clients}")
home=$scratch/home
failed=0

if [[ ! -x $prefix/node_modules/.bin/opencode ]]; then
  npm install --prefix "$prefix" --no-audit --no-fund @anthropic-ai/claude-code @openai/codex opencode-ai
fi

offline=()
if unshare --map-current-user --net true 2>/dev/null; then offline=(unshare --map-current-user --net); fi

bare() {
  "${offline[@]}" env -i HOME="$home" PATH="$prefix/node_modules/.bin:$PATH" NO_COLOR=1 \
    DISABLE_AUTOUPDATER=1 DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
    OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_DEFAULT_PLUGINS=1 \
    OPENCODE_DISABLE_LSP_DOWNLOAD=1 npm_config_offline=true timeout 90 "$@"
}

# expect WHAT PATTERN TEXT
expect() {
  if grep -Eq -- "$2" <<<"$3"; then
    echo "ok    $1"
  else
    printf 'FAIL  %s\n%s\n' "$1" "${3:0:2000}"
    failed=1
  fi
}

# Prints Codex's answer to one request.
ask_codex() {
  local line
  coproc server { bare codex app-server 2>/dev/null; }
  local input=${server[1]} pid=$!
  printf '%s\n' '{"id":1,"method":"initialize","params":{"clientInfo":{"name":"check","version":"1"}}}' \
    '{"method":"initialized"}' "{\"id\":2,\"method\":\"$1\",\"params\":{}}" >&"$input"
  while read -r line <&"${server[0]}"; do
    if [[ $line == *'"id":2,'* || $line == *'"id":2}' ]]; then
      echo "$line"
      break
    fi
  done
  exec {input}>&-
  wait "$pid" || true
}

# Prints the state of Claude Code's servers once none is pending. No prompt is sent, so no model is called.
# `claude mcp list` starts no server in a folder that has not been opened interactively.
ask_claude() {
  local line request='{"type":"control_request","request_id":"1","request":{"subtype":"mcp_status"}}'
  coproc server { bare claude -p --verbose --input-format stream-json --output-format stream-json 2>/dev/null; }
  local input=${server[1]} pid=$!
  echo "$request" >&"$input"
  while read -r line <&"${server[0]}"; do
    [[ $line == *'"control_response"'* ]] || continue
    if [[ $line == *'"connected"'* || $line == *'"failed"'* ]]; then break; fi
    sleep 0.2
    echo "$request" >&"$input"
  done
  echo "$line"
  exec {input}>&-
  wait "$pid" || true
}

mkdir -p "$home/.codex" "$scratch/project"
cd "$scratch/project"
cat >"$home/.codex/config.toml" <<'TOML'
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
TOML

bare "$binary" setup claude-code codex opencode --yes >/dev/null
bare "$binary" task create --title "Paint the lighthouse" >/dev/null
for client in claude codex opencode; do echo "$client: $(bare "$client" --version 2>/dev/null)"; done

expect "Claude Code lists the tools" '"connected".*term_run' "$(ask_claude)"
bare claude --init-only --debug-file "$scratch/claude.log" </dev/null >/dev/null 2>&1 || true
expect "Claude Code takes the briefing from its hook" 'Paint the lighthouse' "$(cat "$scratch/claude.log")"

expect "Codex lists the tools" '"term_run"' "$(ask_codex mcpServerStatus/list)"
expect "Codex reads the hooks" 'hook codex' "$(ask_codex hooks/list)"

expect "OpenCode connects" 'termkeep.*connected' "$(bare opencode mcp list 2>&1 </dev/null)"
expect "OpenCode finds the plugin" 'plugins/termkeep\.js' "$(bare opencode debug config 2>&1 </dev/null)"

exit "$failed"
