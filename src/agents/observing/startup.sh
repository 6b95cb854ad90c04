# shellcheck shell=bash disable=SC1090,SC2154
# An agent's shell reads this in place of the user's BASH_ENV or .zshenv. It puts the user's values back, so that no
# child shell comes here, and reads the user's file. What observes the line's checks follows.

# Codex starts the line's shell from another one, which has to pass the variables on.
case ${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-} in __CODEX_SNAPSHOT_*)
    unset __termkeep_bash_env __termkeep_zdotdir
    return 0
esac

__termkeep_file=
if [ "${BASH_ENV-}" = "$__termkeep_bash_env" ]; then
    case ${TERMKEEP_OWN_BASH_ENV-} in
    '' | "$BASH_ENV") unset BASH_ENV ;;
    *)
        BASH_ENV=$TERMKEEP_OWN_BASH_ENV
        # Bash expands the value, and does not look for the file on the PATH.
        [ -n "${ZSH_VERSION-}" ] || case $BASH_ENV in
        *\"*) __termkeep_file=$BASH_ENV ;;
        *) eval "__termkeep_file=\"$BASH_ENV\"" ;;
        esac
        case $__termkeep_file in
        '' | /*) ;;
        \~/*) __termkeep_file=${HOME-}/${__termkeep_file#*/} ;;
        *) __termkeep_file=./$__termkeep_file ;;
        esac
    esac
fi
if [ "${ZDOTDIR-}" = "$__termkeep_zdotdir" ]; then
    case ${TERMKEEP_OWN_ZDOTDIR-} in
    '' | "$ZDOTDIR") unset ZDOTDIR ;;
    *) ZDOTDIR=$TERMKEEP_OWN_ZDOTDIR ;;
    esac
    [ -z "${ZSH_VERSION-}" ] || __termkeep_file=${ZDOTDIR:-${HOME-}}/.zshenv
fi
unset __termkeep_bash_env __termkeep_zdotdir TERMKEEP_OWN_BASH_ENV TERMKEEP_OWN_ZDOTDIR
if [ -r "$__termkeep_file" ]; then . "$__termkeep_file" || :; fi
unset __termkeep_file

