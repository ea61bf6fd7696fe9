# Bash completion for thaw.
# shellcheck shell=bash

_thaw() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    local commands='train resume replay branch trial send check export import predict evaluate'
    commands+=' examples status'
    local engine='--threads --kernels' command='' options choices=''
    if ((COMP_CWORD > 1)); then
        command=${COMP_WORDS[1]}
    fi
    # Bash cuts --plot=all into three words.
    if [[ $word == = && $before == --* ]]; then
        word=''
    elif [[ $before == = && ${COMP_WORDS[COMP_CWORD - 2]} == --* ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    case $command in
        train) options="--out --steps --set --quiet $engine" ;;
        resume) options="--out --steps --data --quiet $engine" ;;
        replay) options="--out --data --quiet $engine" ;;
        branch) options="--out --step --data --quiet $engine" ;;
        trial) options="--out --steps --step --seeds --try --shortlist --data --quiet $engine" ;;
        send) options='--quiet' ;;
        status) options='--json' ;;
        check) options="--set $engine" ;;
        export)
            options="--to --step --checkpoint --plot --with --width --height --dpi --smoothing"
            options+=" --curve --title --from-step --y-min --y-max --relative --mean"
            options+=" --output --data --quiet $engine"
            ;;
        import) options='--to --size --quiet' ;;
        examples) options='--to' ;;
        evaluate) options="--input --to --confusion --step --data --quiet $engine" ;;
        predict) options="--input --output --to --step --data --quiet $engine" ;;
        *) options="--out --start --version $engine" ;;
    esac

    case $before in
        --kernels) choices='avx512 avx2 baseline' ;;
        --step) choices='best' ;;
        --plot) choices='losses gradients timeline all' ;;
        --seeds | --try | --shortlist | --curve | --title | --from-step | --y-min | --y-max)
            compopt +o default 2>/dev/null
            ;;
        --steps | --threads | --width | --height | --dpi | --smoothing | --set | --output)
            compopt +o default 2>/dev/null
            ;;
        --out | --to | --confusion | --with | --data | --input | =) ;;
        *)
            if [[ $word == -* ]]; then
                choices="--help $options"
            elif ((COMP_CWORD == 1)) || [[ $command == help ]]; then
                choices=$commands
            elif [[ $command == send ]] && ((COMP_CWORD == 3)); then
                choices='pause continue save'
            elif [[ $command == examples ]]; then
                choices=$("$1" examples 2>/dev/null | sed -n 's/^\([a-z0-9-]*\): .*/\1/p')
            fi
            ;;
    esac
    # Where nothing matches, bash completes the names of files.
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _thaw thaw
