# Prompt marks (OSC 133) for fish, read after the user's own configuration.
function __termkeep_started --on-event fish_preexec
    printf '\e]133;C;tk=@NONCE@;%s\a' (string replace -ra '[\a\e\x18\x1a]' '' -- $argv | string collect)
end

function __termkeep_ended --on-event fish_postexec
    printf '\e]133;D;tk=@NONCE@;%s;%s\a' $status (string replace -ra '[[:cntrl:]]' '?' -- $PWD)
end

function __termkeep_input --on-event fish_prompt
    printf '\e]133;B;tk=@NONCE@\a'
end

if test @AGENT@ = yes
    # Commands stay out of the user's history file, and the screen shows only what was typed.
    set -g fish_history ''
    set -g fish_greeting ''
    set -g fish_autosuggestion_enabled 0
end
