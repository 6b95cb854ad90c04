# Prompt marks (OSC 133) for zsh. This is read as .zshenv; zsh then goes on to the user's own files.
if (( ${+TERMKEEP_ZDOTDIR} )); then ZDOTDIR=$TERMKEEP_ZDOTDIR; else unset ZDOTDIR; fi
unset TERMKEEP_ZDOTDIR
if [[ @USER_RC@ == no ]]; then
    unsetopt rcs
elif [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then
    source "${ZDOTDIR:-$HOME}/.zshenv"
fi

__termkeep_mark() { builtin print -rn -- $'\e]133;'"$1;tk=@NONCE@;$2"$'\a' >/dev/tty }
__termkeep_ended() { { __termkeep_mark D "$?;${PWD//[[:cntrl:]]/?}" } 2>/dev/null }
__termkeep_started() { { __termkeep_mark C "${1//[$'\a\e\x18\x1a']/}" } 2>/dev/null }
__termkeep_input() {
    {
        case $CONTEXT in
            start) __termkeep_mark B '' ;;
            cont) __termkeep_mark P '' ;;
        esac
        # Reading an rc file again may have replaced the hooks.
        precmd_functions=(__termkeep_ended ${precmd_functions:#__termkeep_(ended|setup)})
        preexec_functions=(${preexec_functions:#__termkeep_started} __termkeep_started)
    } 2>/dev/null
}

# Runs at the first prompt, so that it has the last word over the rc files.
__termkeep_setup() {
    typeset -ga preexec_functions
    zmodload zsh/zle
    autoload -Uz add-zle-hook-widget
    add-zle-hook-widget line-init __termkeep_input
    # The host starts a new line itself; zsh's own `%` would read as output.
    unsetopt prompt_sp
    if [[ @AGENT@ == yes ]]; then
        setopt interactive_comments no_bang_hist no_correct no_correct_all
        unset HISTFILE TMOUT
        zle -A .bracketed-paste bracketed-paste
    fi
    __termkeep_ended
}
typeset -ga precmd_functions
precmd_functions+=(__termkeep_setup)
