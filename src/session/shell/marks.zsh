# Prompt marks (OSC 133) for zsh. This is read as .zshenv; zsh then goes on to the user's own files.
if (( ${+TERMKEEP_ZDOTDIR} )); then ZDOTDIR=$TERMKEEP_ZDOTDIR; else unset ZDOTDIR; fi
unset TERMKEEP_ZDOTDIR

__termkeep_mark() { builtin print -rn -- $'\e]133;'"$1;tk=@NONCE@;${2-}"$'\a' >/dev/tty }

__termkeep_started() {
    {
        # zsh prints this before any hook, where it would put a `%` after output with no final newline.
        # So the end is told even if a hook fails, and no theme that turns the option on adds to the output.
        setopt prompt_sp prompt_cr
        PROMPT_EOL_MARK=$'%{\e]133;A;tk=@NONCE@;%?;%/\a%}'
        __termkeep_report_start "$1"
    } 2>/dev/null
}

__termkeep_report_start() {
    emulate -L zsh -o no_xtrace
    typeset -g __termkeep_ran=yes __termkeep_owes_prompt=yes
    if [[ @AGENT@ == yes ]]; then typeset -g __termkeep_unsettled=yes; fi
    if [[ @AGENT@ == yes && -r @FUNCTIONS@ ]]; then builtin . @FUNCTIONS@; fi
    __termkeep_mark C "${1//[$'\a\e\x18\x1a']/}"
    zle -F $__termkeep_trigger __termkeep_triggered
}

# An agent's call whose output goes through a pipe has not ended until that is flushed.
__termkeep_tell() {
    if [[ @AGENT@ == yes && -p /dev/fd/1 ]]; then __termkeep_mark C; return; fi
    __termkeep_mark D "$1;${PWD//[[:cntrl:]]/?}"
    if [[ ${__termkeep_pipeline-} == *,* ]]; then __termkeep_mark I $__termkeep_pipeline; fi
    typeset -g __termkeep_pipeline=
}
__termkeep_stopping() { : }

__termkeep_ended() {
    {
        local code=${__termkeep_stopped:-$?} stages="${(j:,:)pipestatus[@]}"
        # The trap for errors replaces them.
        if (( code )); then stages=${__termkeep_stages:-$stages}; fi
        typeset -g __termkeep_stages=
        __termkeep_report_end $code "$stages"
        if [[ @AGENT@ == no ]]; then return 0; fi
        # A function's EXIT trap runs once it has ended, where the shell's own trap and arguments can be seen.
        setopt local_options no_posix_traps
        local leave="{ set +x } 2>/dev/null; __termkeep_leave $code \"\$@\"" trace=+x
        if [[ -o xtrace ]]; then trace=-x; fi
        builtin trap "$leave; $__termkeep_mend; { __termkeep_settle; set $trace } 2>/dev/null" EXIT
    } 2>/dev/null
}

# The line stays in the shell's memory, and is never written to a file.
__termkeep_unsaved() { { return 2 } 2>/dev/null }

__termkeep_settle() {
    if [[ @AGENT@ == yes ]]; then
        # `-u` and `pipefail` that came with `-e` go with it.
        if [[ -o errexit || -n ${__termkeep_stopped-} ]]; then
            setopt ${__termkeep_options[@]-unset}
        fi
        unsetopt errexit
        typeset -ga __termkeep_options=()
        if [[ -o unset ]]; then __termkeep_options+=(unset); fi
        if [[ ! -o pipefail ]]; then __termkeep_options+=(no_pipefail); fi
        __termkeep_options+=(no_errexit)
        builtin trap "$__termkeep_on_error" ZERR
        unset HISTFILE __termkeep_unsettled
        zshaddhistory_functions=(__termkeep_unsaved)
    fi
}

__termkeep_report_end() {
    emulate -L zsh -o no_xtrace
    local code=$1
    # After a syntax error, `$?` is still that of the command before.
    [[ -n $__termkeep_ran ]] || code=1
    typeset -g __termkeep_pipeline=${__termkeep_ran:+$2}
    __termkeep_tell $code
}

__termkeep_input() {
    { emulate -L zsh -o no_xtrace } 2>/dev/null
    case $CONTEXT in
        # After a command that has removed the hooks, the trigger below does their work first.
        start) if [[ -z $__termkeep_unsettled ]]; then __termkeep_prompted; fi ;;
        cont) __termkeep_mark P ;;
    esac
}

__termkeep_prompted() {
    emulate -L zsh -o no_xtrace
    if [[ @AGENT@ == yes ]]; then
        if [[ -n ${__termkeep_programs-} ]]; then __termkeep_unload; fi
        export @SETTINGS@
        local name list=()
        for name in ${(k)parameters[(R)scalar*export*]}; do list+=("$name=${(P)name}"); done
        for name in ${(M)${(k)parameters[(R)scalar]}:#[[:alpha:]]*}; do list+=(" $name=${(P)name}"); done
        if [[ -p @EXPORTS@ ]]; then builtin print -rN -- $list '' >@EXPORTS@; fi
    fi
    typeset -g __termkeep_ran= __termkeep_stopped= __termkeep_owes_prompt=
    __termkeep_mark B
    # Reading an rc file again may have replaced the widget.
    if [[ $widgets[zle-line-init] != user:azhw:zle-line-init ]]; then
        add-zle-hook-widget -d line-init __termkeep_input
        add-zle-hook-widget line-init __termkeep_input
    fi
    precmd_functions=(__termkeep_ended ${precmd_functions:#__termkeep_ended})
    preexec_functions=(${preexec_functions:#__termkeep_started} __termkeep_started)
    # zsh runs `precmd` before all hooks, where what it prints would read as the command's output.
    if [[ @AGENT@ == yes ]] && (( $+functions[precmd] )); then
        functions[__termkeep_precmd]=$functions[precmd]
        unfunction precmd
        precmd_functions=(__termkeep_ended __termkeep_precmd ${precmd_functions:#__termkeep_(ended|precmd)})
    fi
}

# For the key that the host presses to empty the line before a command.
__termkeep_clear() { { BUFFER=; zle -K main } 2>/dev/null }

# Runs once the first prompt is drawn, so that it has the last word over the rc files.
__termkeep_setup() {
    local own=@DIR@
    PATH=${${PATH//"$own:"/}%":$own"}
    if [[ ${TMUX-} == @NO_TMUX@ ]]; then unset TMUX; fi
    eval "${TERMKEEP_RESTORE-}" || :
    unset TERMKEEP_RESTORE TERMKEEP_SKIP_RC TERMKEEP_HOST
    if [[ @AGENT@ == yes ]]; then
        setopt interactive_comments no_bang_hist no_correct no_correct_all
        # The first line is read with history expansion on, whatever the option says by now.
        histchars=$'\1\2#'
        unset TMOUT
        builtin eval "$__termkeep_traps"
        # In vi mode, which EDITOR alone can turn on, a stray Escape makes commands of what follows.
        bindkey -e
        # The terminal's modes are put back after each command.
        ttyctl -f
    fi
    () {
        emulate -L zsh -o no_xtrace
        typeset -ga precmd_functions preexec_functions
        zmodload zsh/zleparameter
        autoload -Uz add-zle-hook-widget
        zle -N __termkeep_clear
        local keymap
        for keymap in emacs viins vicmd main; do bindkey -M $keymap '\e[24;8~' __termkeep_clear; done
        if [[ @AGENT@ == yes ]]; then zle -A .bracketed-paste bracketed-paste; fi
    }
    unfunction __termkeep_setup
}

# An rc file or a command can reset any hook, and one that fails stops those after it. Nothing touches the
# line editor's watch on a descriptor, and a file is readable at once.
__termkeep_triggered() {
    {
        typeset -g __termkeep_last=$?
        zle -F $__termkeep_trigger
        local first='__termkeep_leave $__termkeep_last "$@"; '${__termkeep_mend-}
        if (( ${+functions[__termkeep_setup]} )); then
            __termkeep_setup
            first='{ __termkeep_note_own } 2>/dev/null'
        fi
        if [[ @AGENT@ == no ]]; then first='{ : } 2>/dev/null'; fi
        if [[ -n $__termkeep_owes_prompt ]]; then
            first+='; { __termkeep_settle; __termkeep_prompted } 2>/dev/null'
            if [[ -o posix_traps ]]; then
                unsetopt posix_traps
                first="{ setopt posix_traps } 2>/dev/null; $first"
            fi
            builtin trap "$first" EXIT
        fi
    } 2>/dev/null
}
typeset -g __termkeep_owes_prompt=yes __termkeep_traps=$(<@DIR@/traps)
zmodload zsh/zle
zmodload -F zsh/system b:sysopen
sysopen -r -o cloexec -u __termkeep_trigger @DIR@/.zshenv
zle -F $__termkeep_trigger __termkeep_triggered

if [[ @USER_RC@ == no || -n ${TERMKEEP_SKIP_RC-} ]]; then
    unsetopt rcs
elif [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then
    source "${ZDOTDIR:-$HOME}/.zshenv"
fi
