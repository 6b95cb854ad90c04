# shellcheck shell=bash disable=SC1090
# Prompt marks (OSC 133) for bash 4.4 and later, on top of the user's own rc file.
if [[ @USER_RC@ == yes && -r ~/.bashrc ]]; then . ~/.bashrc; fi

__termkeep_ended() {
    local status=$?
    builtin printf '\e]133;D;tk=@NONCE@;%s;%s\a' "$status" "${PWD//[[:cntrl:]]/?}" >/dev/tty
    return "$status"
}

# A command may have replaced the prompts, so they are marked afresh each time.
__termkeep_prompt() {
    __termkeep_ended || :
    local input='\[\e]133;B;tk=@NONCE@\a\]' more='\[\e]133;P;tk=@NONCE@\a\]' run='\e]133;C;tk=@NONCE@\a'
    PS0=${PS0-} PS1=${PS1-} PS2=${PS2-}
    PS0=${PS0//"$run"/}$run PS1=${PS1//"$input"/}$input PS2=${PS2//"$more"/}$more
    export -n PS0 PS1 PS2 PROMPT_COMMAND
}

# The first hook ends the output before the user's hooks print. The last has a slot of its own
# where bash allows it, so that it survives an assignment to PROMPT_COMMAND.
PROMPT_COMMAND[0]=$'{ __termkeep_ended && :; } 2>/dev/null\n'${PROMPT_COMMAND[0]-}
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    PROMPT_COMMAND[99]='{ __termkeep_prompt; } 2>/dev/null'
else
    PROMPT_COMMAND[0]+=$'\n{ __termkeep_prompt; } 2>/dev/null'
fi

if [[ @AGENT@ == yes ]]; then
    # `!` is an ordinary character, and commands stay out of the user's history file.
    set +H
    unset HISTFILE TMOUT
    [[ -o vi ]] || set -o emacs
    for __termkeep_setting in 'enable-bracketed-paste on' 'input-meta on' 'output-meta on' 'convert-meta off' \
        'horizontal-scroll-mode off' 'enable-active-region off'; do
        bind "set $__termkeep_setting" 2>/dev/null
    done
    unset __termkeep_setting
fi
