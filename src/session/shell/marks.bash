# shellcheck shell=bash disable=SC1090,SC1091,SC2016,SC2178,SC2050,SC2157,SC2154,SC2034,SC2064,SC2193
# Prompt marks (OSC 133) for bash, on top of the user's own rc file.
# A real login shell would not read this file, so its profiles are read here.
if [[ -n ${TERMKEEP_SKIP_RC-} ]]; then
    :
elif [[ @LOGIN@ == yes ]]; then
    if [[ -r /etc/profile ]]; then . /etc/profile; fi
    for __termkeep_profile in ~/.bash_profile ~/.bash_login ~/.profile; do
        if [[ -r $__termkeep_profile ]]; then break; fi
    done
    if [[ -r $__termkeep_profile ]]; then . "$__termkeep_profile"; fi
    # Where termkeep has made it a login shell, the rc file counts too.
    if [[ @ALSO_RC@ == yes && -r ~/.bashrc ]] && ! grep -qs '^[^#]*bashrc' "$__termkeep_profile"; then . ~/.bashrc; fi
elif [[ @USER_RC@ == yes && -r ~/.bashrc ]]; then
    . ~/.bashrc
fi

__termkeep_clean_up() {
    local own=@DIR@ is_tape=${TERMKEEP_RESTORE+yes}
    PATH=${PATH//"$own:"/} PATH=${PATH%":$own"}
    if [[ ${TMUX-} == @NO_TMUX@ ]]; then unset TMUX; fi
    eval "${TERMKEEP_RESTORE-}" || :
    unset TERMKEEP_RESTORE TERMKEEP_SKIP_RC TERMKEEP_HOST
    if [[ @AGENT@ == yes ]]; then
        # `!` is an ordinary character, no key changes the editing mode, and no history is saved.
        set +H +o history -o emacs
        HISTFILE=
        unset TMOUT || :
        export @SETTINGS@ || :
    fi
    # An older bash, such as that of macOS, must not read further.
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)); then
        if [[ @AGENT@ == no || @USER_RC@$is_tape == noyes ]]; then
            # It cannot tell where a command starts, but for keys the host can.
            PROMPT_COMMAND=$'{ __termkeep_ended && :; } 2>/dev/null\n'${PROMPT_COMMAND-}$'\n{ __termkeep_install; } 2>/dev/null'
            builtin printf '\033]133;O;tk=@NONCE@\007' >/dev/tty
        else
            # It takes no paste, so an agent drives it like a shell inside another.
            unset -f __termkeep_ended __termkeep_install
            builtin printf '\033]133;U;tk=@NONCE@\007' >/dev/tty
        fi
        return 1
    fi
}

# These two are the hooks of an older bash. A newer one replaces them below.
__termkeep_ended() {
    local status=$?
    builtin printf '\033]133;D;tk=@NONCE@;%s;%s\007' "$status" "${PWD//[[:cntrl:]]/?}" >/dev/tty
    return "$status"
}
__termkeep_install() {
    local input='\[\e]133;B;tk=@NONCE@\a\]' more='\[\e]133;P;tk=@NONCE@\a\]'
    PS1=${PS1%"$input"}$input PS2=${PS2%"$more"}$more
    export -n PS1 PS2 PROMPT_COMMAND
}
{ __termkeep_clean_up || return 0; unset -f __termkeep_clean_up; } 2>/dev/null

# An agent's call whose output goes through a pipe has not ended until that is flushed.
__termkeep_report() {
    if [[ @AGENT@ == yes && -p /dev/fd/1 ]]; then return 0; fi
    builtin printf '\e]133;%s;tk=@NONCE@;%s;%s\a' "$1" "$2" "${PWD//[[:cntrl:]]/?}" >/dev/tty
    if [[ ${__termkeep_stages-} == *,* ]]; then builtin printf '\e]133;I;tk=@NONCE@;%s\a' "$__termkeep_stages" >/dev/tty; fi
    __termkeep_stages=
}

__termkeep_ended() {
    local status=$? stages=("${PIPESTATUS[@]}") IFS=,
    if [[ $1 != - && -z ${__termkeep_stopped-} ]]; then
        __termkeep_stages=${__termkeep_stages:-"${stages[*]}"}
        __termkeep_report "$1" "$status"
    fi
    if [[ @AGENT@ == yes ]]; then HISTFILE=; fi
    return "$status"
}

__termkeep_tell() { __termkeep_report D "$1"; }

__termkeep_stopping() {
    __termkeep_report D "$1"
    # The EXIT trap runs at the prompt, where `set -e` can hold for it too.
    __termkeep_strict=${__termkeep_fatal-}
    # bash goes on to the next statement of a paste. It expands PS0 before it runs each, so that ends those too.
    # The host cannot do this, because only the shell knows whether `set -e` is on.
    __termkeep_ps0=${__termkeep_ps0-${PS0-}} PS0='$(kill -INT $$)'
    if [[ ${PROMPT_COMMAND[*]-} != *__termkeep_install* ]]; then PROMPT_COMMAND=$__termkeep_last; fi
}

# Enter leaves a key with the line editor, which takes it at the next prompt. Hooks that have run disarm that key,
# so it acts only when a command has removed them. Two keys take turns.
__termkeep_arm() {
    local armed="\e[24;$((__termkeep_prompts % 2 + 3))~" spent="\e[24;$((4 - __termkeep_prompts % 2))~" map
    local enter="\e[24;6~$armed\e[24;5~"
    __termkeep_then '""'
    for map in emacs vi-insert; do
        bind -m $map "\"$spent\": \"\"" "\"\C-m\": \"$__termkeep_join$enter\"" "\"\C-j\": \"$enter\""
        bind -m $map -x "\"$armed\": { __termkeep_rescue; }$__termkeep_or_run"
    done
}

# The key also comes at a second line's prompt and in `read -e`, where the hooks are there and not due.
__termkeep_rescue() {
    __termkeep_code=$?
    local hooks=${PROMPT_COMMAND[*]-}
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)); then hooks=${PROMPT_COMMAND-}; fi
    __termkeep_then '""'
    if ((__termkeep_shown == 0)) && [[ $hooks == *__termkeep_install* ]]; then return 0; fi
    # The key does the hooks' work, and an empty line then brings a prompt with marks.
    __termkeep_flags='' __termkeep_next="$__termkeep_resume$__termkeep_last
        { __termkeep_then accept-line; if __termkeep_hook; then __termkeep_stopped=$__termkeep_code; fi; } 2>/dev/null"
    return 1
}

# Says what the line editor does after the armed key.
__termkeep_then() {
    bind -m emacs "\"\\e[24;5~\": $1"
    bind -m vi-insert "\"\\e[24;5~\": $1"
}

# Before 5.1, bash runs its prompt's hooks between the statements of a paste, so there they must go as one.
__termkeep_join() {
    if [[ $READLINE_LINE == *$'\n'* ]]; then
        __termkeep_lines=$READLINE_LINE READLINE_LINE='eval "$__termkeep_lines"'
    fi
}

# The host presses a key for this before a command whose checks are observed.
__termkeep_load() { builtin . @FUNCTIONS@ || :; }

# What a command may have changed, and the next must not suffer from.
__termkeep_settle() {
    # `-u` and `pipefail` that came with `-e` go with it.
    if [[ $- == *e* || -n ${__termkeep_stopped-} ]]; then
        if [[ ${__termkeep_options-} != *nounset* ]]; then set +u; fi
        if [[ ${__termkeep_options-} != *pipefail* ]]; then set +o pipefail; fi
    fi
    set +e -E
    __termkeep_options=$SHELLOPTS
    builtin trap "$__termkeep_on_error" ERR
    __termkeep_stopped='' __termkeep_strict='' __termkeep_fatal='' __termkeep_ran=0 __termkeep_shown=0
    export @SETTINGS@
    # With no list of commands, nothing can save one, whatever becomes of HISTFILE.
    set +o history
    if [[ -n ${__termkeep_programs-} ]]; then __termkeep_unload; fi
    ((++__termkeep_prompts))
    __termkeep_arm
    if [[ -p @EXPORTS@ ]]; then
        builtin printf '\e]133;W;tk=@NONCE@;%s\a' "$__termkeep_prompts" >/dev/tty
        { builtin declare -p; builtin printf '\0\0'; } >@EXPORTS@
        # The line editor saves the terminal's modes, so the host must have put them right by then.
        local answer
        while IFS= builtin read -rt 2 answer && [[ $answer != "$__termkeep_prompts" ]]; do :; done <@GO_ON@
    fi
}

# Puts the hooks in their places. It fails if PROMPT_COMMAND is read-only.
__termkeep_hook() {
    local hooks=${PROMPT_COMMAND[0]-} again=$'\n'$__termkeep_again
    # What a command has put around the first hook is left as it is, since its separators count on that.
    if [[ $hooks != "$__termkeep_first"* ]]; then
        hooks=${hooks//__termkeep_ended D/__termkeep_ended -}
        hooks=$__termkeep_first${hooks:+$'\n'}$hooks
    fi
    if [[ -v PROMPT_COMMAND && ${PROMPT_COMMAND[0]@a} == *r* ]]; then
        return 1
    elif ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
        PROMPT_COMMAND[0]=$hooks PROMPT_COMMAND[99]=$__termkeep_last
    else
        PROMPT_COMMAND[0]=${hooks//"$again"/}$again
    fi
}

# A command may have replaced the prompts or the hooks, so this runs before each prompt.
__termkeep_install() {
    local ended='\[\e]133;A;tk=@NONCE@;$?;${PWD//[[:cntrl:]]/?}\a\]' run='\e]133;C;tk=@NONCE@\a'
    local input='\[\e]133;B;tk=@NONCE@;${PROMPT_COMMAND[99]=$__termkeep_last}\a\]' more='\[\e]133;P;tk=@NONCE@\a\]'
    __termkeep_hook || input='\[\e]133;B;tk=@NONCE@\a\]'
    if [[ @AGENT@ == yes ]]; then
        # Only a call's first statement is marked, since `exec 2>file` would send later marks there.
        # A prompt that no hook has come before is not ready.
        input='\[\e]133;${__termkeep_ready[__termkeep_shown=__termkeep_ran]-};tk=@NONCE@\a\]'
        shopt -s promptvars
        run='${__termkeep_marks[__termkeep_ran++]-}'
    fi
    PS0=${__termkeep_ps0-${PS0-}} PS1=${PS1-} PS2=${PS2-}
    unset __termkeep_ps0
    PS1=${PS1//"$ended"/}
    PS0=${PS0//"$run"/}$run PS1=$ended${PS1//"$input"/}$input PS2=${PS2//"$more"/}$more
    export -n PS0 PS1 PS2 PROMPT_COMMAND "${!__termkeep_@}"
    if [[ @AGENT@ == yes ]]; then __termkeep_settle; fi
}

__termkeep_setup() {
    if [[ @AGENT@ == yes ]]; then
        __termkeep_prompts=0 __termkeep_ready=(B) __termkeep_marks=($'\e]133;C;tk=@NONCE@\a') __termkeep_join=
        __termkeep_traps=$(__termkeep_list EXIT HUP INT QUIT TERM)
        bind -m emacs '"\e[24;6~": accept-line'
        bind -m vi-insert '"\e[24;6~": accept-line'
        bind -m emacs -x '"\e[24;9~": { __termkeep_load; } 2>/dev/null'
        bind -m vi-insert -x '"\e[24;9~": { __termkeep_load; } 2>/dev/null'
        local setting
        for setting in 'enable-bracketed-paste on' 'input-meta on' 'output-meta on' 'convert-meta off' \
            'horizontal-scroll-mode off' 'enable-active-region off' 'page-completions off' 'completion-query-items 0'; do
            bind "set $setting"
        done
        if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)); then
            bind -m emacs -x '"\e[24;7~": __termkeep_join'
            bind -m vi-insert -x '"\e[24;7~": __termkeep_join'
            __termkeep_join='\e[24;7~'
        fi
    fi
    # The key that the host presses to empty the line before a command.
    bind -m emacs '"\e[24;8~": kill-whole-line'
    bind -m vi-insert '"\e[24;8~": kill-whole-line'
    bind -m vi-command '"\e[24;8~": "i\e[24;8~"'
    # Three things report how a command ended, so that no assignment to PROMPT_COMMAND silences them all:
    # a hook before the user's own (D), a hook after them (E), and the prompt itself (A).
    __termkeep_first='{ __termkeep_ended D && :; } 2>/dev/null'
    __termkeep_last='{ __termkeep_ended E || :; __termkeep_install; } 2>/dev/null'
    __termkeep_again='{ __termkeep_install; } 2>/dev/null'
    if [[ @AGENT@ == yes ]]; then
        __termkeep_first+="; $__termkeep_leave" __termkeep_again="$__termkeep_mend; $__termkeep_again"
        __termkeep_last="{ __termkeep_ended E && :; } 2>/dev/null; $__termkeep_leave; $__termkeep_again"
    fi
    __termkeep_install
}
if { [[ @AGENT@ == yes ]]; } 2>/dev/null; then { . @DIR@/traps; } 2>/dev/null; fi
{ __termkeep_setup; unset -f __termkeep_setup; } 2>/dev/null
