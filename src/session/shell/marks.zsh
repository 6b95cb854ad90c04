# Prompt marks (OSC 133) for zsh. This is read as .zshenv; zsh then goes on to the user's own files.
if (( ${+TERMKEEP_ZDOTDIR} )); then ZDOTDIR=$TERMKEEP_ZDOTDIR; else unset ZDOTDIR; fi
unset TERMKEEP_ZDOTDIR

__termkeep_mark() { builtin print -rn -- $'\e]133;'"$1;tk=@NONCE@;${2-}"$'\a' >/dev/tty }

__termkeep_started() {
    { emulate -L zsh -o no_xtrace } 2>/dev/null
    typeset -g __termkeep_ran=yes
    __termkeep_mark C "${1//[$'\a\e\x18\x1a']/}"
}

__termkeep_ended() {
    { local code=$?; emulate -L zsh -o no_xtrace } 2>/dev/null
    # After a syntax error, `$?` is still that of the command before.
    [[ -n $__termkeep_ran ]] || code=1
    typeset -g __termkeep_ran=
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
        start) __termkeep_mark B ;;
        cont) __termkeep_mark P ;;
    esac
    precmd_functions=(__termkeep_ended ${precmd_functions:#__termkeep_(ended|setup)})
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

# Runs at the first prompt, so that it has the last word over the rc files.
__termkeep_setup() {
    # The host starts a new line itself; zsh's own `%` would read as output.
    unsetopt prompt_sp
    if [[ @AGENT@ == yes ]]; then
        setopt interactive_comments no_bang_hist no_correct no_correct_all
        # The first line is read with history expansion on, whatever the option says by now.
        histchars=$'\1\2#'
        unset HISTFILE TMOUT
        # In vi mode, which EDITOR alone can turn on, a stray Escape makes commands of what follows.
        bindkey -e
    fi
    () {
        emulate -L zsh -o no_xtrace
        typeset -ga preexec_functions
        zmodload zsh/zle zsh/zleparameter
        autoload -Uz add-zle-hook-widget
        add-zle-hook-widget line-init __termkeep_input
        zle -N __termkeep_clear
        local keymap
        for keymap in emacs viins vicmd main; do bindkey -M $keymap '\e[24;8~' __termkeep_clear; done
        if [[ @AGENT@ == yes ]]; then zle -A .bracketed-paste bracketed-paste; fi
        __termkeep_ended
    }
}
typeset -ga precmd_functions
precmd_functions+=(__termkeep_setup)

if [[ @USER_RC@ == no ]]; then
    unsetopt rcs
elif [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then
    source "${ZDOTDIR:-$HOME}/.zshenv"
fi
