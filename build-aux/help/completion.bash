# shellcheck shell=bash

# The command whose options apply: for bench and run, that is an analysis.
_slabcorr_subject() {
    case ${COMP_WORDS[1]} in
    bench) echo "${COMP_WORDS[2]}" ;;
    run)
        [[ -f ${COMP_WORDS[2]} ]] &&
            sed -n 's/^[[:space:]]*analysis[[:space:]]*=[[:space:]]*\([a-z]*\).*/\1/p' \
                -- "${COMP_WORDS[2]}"
        ;;
    *) echo "${COMP_WORDS[1]}" ;;
    esac
}

_slabcorr() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} offers=
    # Bash splits --option=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && $before == help ]]; then
        offers="$(_slabcorr_analyses) $(_slabcorr_others) help --help --version"
    elif [[ $COMP_CWORD == 2 && $before == bench ]]; then
        offers=$(_slabcorr_analyses)
    elif [[ $word == -* ]]; then
        offers="$(_slabcorr_options "$(_slabcorr_subject)") --help"
    else
        offers=$(_slabcorr_choices "$(_slabcorr_subject) $before")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$word")
}

# Where nothing is offered, bash completes the names of files.
complete -o default -F _slabcorr slabcorr
