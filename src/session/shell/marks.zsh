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
    __termkeep_mark C "${1//[$'\a\e\x18\x1a']/}"
    zle -F $__termkeep_trigger __termkeep_triggered
}

# `set -e` would end the shell. This ends the command instead, as Ctrl-C does.
__termkeep_failed() {
    local code=$? stages="${(j:,:)pipestatus[@]}"
    # This trap replaces them.
    typeset -g __termkeep_stages=$stages
    if [[ -o errexit ]] && (( ! ZSH_SUBSHELL )); then
        unsetopt errexit
        typeset -g __termkeep_stopped=$code
        kill -INT $$
    fi
}

__termkeep_ended() {
    {
        local code=${__termkeep_stopped:-$?} stages="${(j:,:)pipestatus[@]}"
        if (( code )); then stages=${__termkeep_stages:-$stages}; fi
        typeset -g __termkeep_stages=
        __termkeep_settle
        __termkeep_report_end $code "$stages"
    } 2>/dev/null
}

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
        trap '{ __termkeep_failed } 2>/dev/null' ZERR
    fi
}

__termkeep_report_end() {
    emulate -L zsh -o no_xtrace
    local code=$1
    # After a syntax error, `$?` is still that of the command before.
    [[ -n $__termkeep_ran ]] || code=1
    __termkeep_mark D "$code;${PWD//[[:cntrl:]]/?}"
    if [[ -n $__termkeep_ran && $2 == *,* ]]; then __termkeep_mark I $2; fi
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
        zle -F $__termkeep_trigger
        if (( ${+functions[__termkeep_setup]} )); then __termkeep_setup; fi
        if [[ -n $__termkeep_owes_prompt ]]; then __termkeep_settle; __termkeep_prompted; fi
    } 2>/dev/null
}
typeset -g __termkeep_owes_prompt=yes
zmodload zsh/zle
zmodload -F zsh/system b:sysopen
sysopen -r -o cloexec -u __termkeep_trigger @DIR@/.zshenv
zle -F $__termkeep_trigger __termkeep_triggered

if [[ @USER_RC@ == no || -n ${TERMKEEP_SKIP_RC-} ]]; then
    unsetopt rcs
elif [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then
    source "${ZDOTDIR:-$HOME}/.zshenv"
fi
