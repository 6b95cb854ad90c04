# Prompt marks (OSC 133) for zsh. This is read as .zshenv; zsh then goes on to the user's own files.
if (( ${+TERMKEEP_ZDOTDIR} )); then ZDOTDIR=$TERMKEEP_ZDOTDIR; else unset ZDOTDIR; fi
unset TERMKEEP_ZDOTDIR

__termkeep_mark() { builtin print -rn -- $'\e]133;'"$1;tk=@NONCE@;${2-}"$'\a' >/dev/tty }

__termkeep_started() {
    {
        # The host starts a new line itself; zsh's own `%` would read as output. Some themes turn it on at each prompt.
        unsetopt prompt_sp
        __termkeep_report_start "$1"
    } 2>/dev/null
}

__termkeep_report_start() {
    emulate -L zsh -o no_xtrace
    typeset -g __termkeep_ran=yes
    __termkeep_mark C "${1//[$'\a\e\x18\x1a']/}"
    # The command may take the hook away.
    sched +0 '{ __termkeep_ended late } 2>/dev/null'
}

# `set -e` would end the shell. This ends the command instead, as Ctrl-C does.
__termkeep_failed() {
    local code=$?
    if [[ -o errexit ]] && (( ! ZSH_SUBSHELL )); then
        unsetopt errexit
        typeset -g __termkeep_stopped=$code
        kill -INT $$
    fi
}

__termkeep_ended() {
    {
        local code=${__termkeep_stopped:-$?}
        if [[ @AGENT@ == yes ]]; then
            unsetopt errexit
            trap '{ __termkeep_failed } 2>/dev/null' ZERR
        fi
        if [[ ${1-} != late || -n ${__termkeep_ran-} ]]; then __termkeep_report_end $code; fi
    } 2>/dev/null
}

__termkeep_report_end() {
    emulate -L zsh -o no_xtrace
    local code=$1
    # After a syntax error, `$?` is still that of the command before.
    [[ -n $__termkeep_ran ]] || code=1
    typeset -g __termkeep_ran= __termkeep_stopped=
    __termkeep_mark D "$code;${PWD//[[:cntrl:]]/?}"
    # Reading an rc file again may have replaced the widget.
    if [[ $widgets[zle-line-init] != user:azhw:zle-line-init ]]; then
        add-zle-hook-widget -d line-init __termkeep_input
        add-zle-hook-widget line-init __termkeep_input
    fi
    return 0
}

__termkeep_input() {
    { emulate -L zsh -o no_xtrace } 2>/dev/null
    case $CONTEXT in
        start) __termkeep_prompted ;;
        cont) __termkeep_mark P ;;
    esac
}

__termkeep_prompted() {
    emulate -L zsh -o no_xtrace
    if [[ @AGENT@ == yes ]]; then
        export @PAGERS_OFF@
        local name list=()
        for name in ${(k)parameters[(R)scalar*export*]}; do list+=("$name=${(P)name}"); done
        if [[ -p @EXPORTS@ ]]; then builtin print -rN -- $list '' >@EXPORTS@; fi
    fi
    __termkeep_mark B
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
    zle -F $__termkeep_trigger
    exec {__termkeep_trigger}<&-
    local own=@DIR@:
    PATH=${PATH//"$own"/}
    if [[ ${TMUX-} == @NO_TMUX@ ]]; then unset TMUX; fi
    eval "${TERMKEEP_RESTORE-}" || :
    unset TERMKEEP_RESTORE TERMKEEP_SKIP_RC TERMKEEP_HOST
    if [[ @AGENT@ == yes ]]; then
        setopt interactive_comments no_bang_hist no_correct no_correct_all
        # The first line is read with history expansion on, whatever the option says by now.
        histchars=$'\1\2#'
        unset HISTFILE TMOUT
        # In vi mode, which EDITOR alone can turn on, a stray Escape makes commands of what follows.
        bindkey -e
        # The terminal's modes are put back after each command.
        ttyctl -f
    fi
    () {
        emulate -L zsh -o no_xtrace
        typeset -ga precmd_functions preexec_functions
        zmodload zsh/zleparameter zsh/sched
        autoload -Uz add-zle-hook-widget
        add-zle-hook-widget line-init __termkeep_input
        zle -N __termkeep_clear
        local keymap
        for keymap in emacs viins vicmd main; do bindkey -M $keymap '\e[24;8~' __termkeep_clear; done
        if [[ @AGENT@ == yes ]]; then zle -A .bracketed-paste bracketed-paste; fi
    }
    __termkeep_ended late
    __termkeep_prompted
}
# An rc file can reset any hook, and one that fails stops those after it. Nothing touches the line editor's
# watch on a descriptor, and a file is readable at once.
__termkeep_start() { { __termkeep_setup } 2>/dev/null }
zmodload zsh/zle
exec {__termkeep_trigger}<@DIR@/.zshenv
zle -F $__termkeep_trigger __termkeep_start

if [[ @USER_RC@ == no || -n ${TERMKEEP_SKIP_RC-} ]]; then
    unsetopt rcs
elif [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then
    source "${ZDOTDIR:-$HOME}/.zshenv"
fi
