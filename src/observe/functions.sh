# shellcheck shell=bash disable=SC2016,SC2154
# This runs in bash from 3.2 on and in zsh. The program and its arguments are run once, whatever has become of termkeep.
function __termkeep_check {
    local __termkeep_answer=0
    { command "$__termkeep_binary" observe ask "${__termkeep_call[@]}" "$-" "$@" || __termkeep_answer=$?; } </dev/null >/dev/null 2>&1
    case $__termkeep_answer:$__termkeep_is_all:${ZSH_SUBSHELL-0} in
        # zsh loses the status of a function that both feeds a pipe and is redirected, so such a stage ends in here.
        86:yes:* | 87:*:[1-9]*) exec "$__termkeep_binary" observe run "${__termkeep_call[@]}" "$-${ZSH_VERSION+:zsh}" "$@" ;;
        8[67]:*) "$__termkeep_binary" observe run "${__termkeep_call[@]}" "$-${ZSH_VERSION+:zsh}" "$@" ;;
        84:*:[1-9]*) command "$@" || exit ;;
        85:*) __termkeep_missing "$@" ;;
        *) command "$@" ;;
    esac
}

# A shell starts its complaint with the name of the function that it is in, or of that function's file.
function __termkeep_missing {
    if [ -n "${ZSH_VERSION-}" ]; then
        local __termkeep_place=${functrace[*]: 2:1}
        case $- in *i*) __termkeep_place=zsh ;; esac
        (eval 'function "$__termkeep_place" { command "$@"; }' && "$__termkeep_place" "$@")
    elif [ "${-#*i}" = "$-" ] && ! typeset -f command_not_found_handle >/dev/null; then
        # A new bash says it in its own words, on the line that the call has in this one.
        local __termkeep_line __termkeep_code='"$@"'
        __termkeep_line=$(BASH_ENV='' "$BASH" -c 'echo "$LINENO"')
        while [ $((__termkeep_line++)) -lt "${BASH_LINENO[2]-0}" ]; do __termkeep_code=$'\n'$__termkeep_code; done
        BASH_ENV='' "$BASH" -c "$__termkeep_code" "$0" "$@"
    else
        command "$@"
    fi
}

# A shell that runs more lines calls this after each. A function that the line has defined under the same name stays.
function __termkeep_unload {
    local program
    for program in "${__termkeep_programs[@]}"; do
        case $(typeset -f "$program") in *__termkeep_check*) unset -f "$program" ;; esac
    done
    unset __termkeep_programs
}
