# shellcheck shell=bash
# Completion for w2v-train and w2v-eval. The words come from the program's own help, so none is listed twice.
# Where nothing here fits, bash completes file names.

# The values of a setting that has only a few: the help gives them as "(auto, cpu or cuda)".
_w2v_choices() {
    "$1" --help-config | awk -v wanted="$2" '
        /^\[/ { section = substr($0, 2, length($0) - 2) }
        /^[a-z]/ { key = section "." $1 }
        key == wanted && /^ *; \(([a-z0-9_]+, )*[a-z0-9_]+ or [a-z0-9_]+\)$/ { gsub(/[;(),]| or/, ""); print }'
}

_w2v_settings() {
    "$1" --help-config | awk '/^\[/ { section = substr($0, 2, length($0) - 2) } /^[a-z]/ { print section "." $1 "=" }'
}

_w2v_encodings() {
    iconv --list | sed -n 's,^\([[:alnum:]_-]*\)//$,\1,p'
}

# Bash splits run.device=cpu into three words, and passes the command, the word so far, and the one before it.
_w2v() {
    local program=${1/#\~/$HOME} word=$2 before=$3 words=''
    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $word == -* ]]; then
        local command=()
        [[ $program == *w2v-train ]] || ((COMP_CWORD == 1)) || command=(score)
        [[ ! ${COMP_WORDS[1]} =~ ^(features|probe|transcribe|align|lm|compare|report|convert)$ ]] || command=("${COMP_WORDS[1]}")
        words=$("$program" "${command[@]}" --help | grep -oE -- '--[a-z][a-z-]*' | sort -u)
    elif [[ $program == *w2v-train ]]; then
        if [[ $before == --selftest && ${COMP_WORDS[*]:COMP_CWORD-1:2} == *=* ]]; then
            words=quick
        elif [[ $before == data.encoding && ${COMP_WORDS[*]:COMP_CWORD-1:2} == *=* ]]; then
            words=$(_w2v_encodings)
        elif [[ ${COMP_WORDS[*]:COMP_CWORD-1:2} == *=* ]]; then
            words=$(_w2v_choices "$program" "$before")
        elif [[ ${COMP_WORDS[*]:0:COMP_CWORD} =~ \ ([^-]|--selftest) ]]; then # after the config
            words=$(_w2v_settings "$program")
            compopt -o nospace 2>/dev/null
        fi
    elif [[ $before =~ ^--(device|cudnn)$ ]]; then
        words=$(_w2v_choices "${program%eval}train" "run.${before#--}")
    elif [[ $before == --precision ]]; then
        words='auto fp32 bf16 int8'
    elif [[ $before == --encoding ]]; then
        words=$(_w2v_encodings)
    elif [[ $before == --channel ]]; then
        words='mix each'
    elif [[ $before == --layer && ${COMP_WORDS[1]} == features ]]; then
        words='all logits codes'
    elif ((COMP_CWORD == 1)); then
        words=$("$program" --help | awk '$1 == "w2v-eval" && $2 ~ /^[a-z]+$/ { print $2 }')
        compopt -o plusdirs 2>/dev/null
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _w2v w2v-train w2v-eval
