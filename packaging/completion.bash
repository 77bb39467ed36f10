# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# Bash completion for cachessd. Every word comes from the program itself.

_cachessd_names() { "$1" "$2" --json 2> /dev/null | sed -n 's/^    "name": "\(.*\)",$/\1/p'; }

# The flags in a command's help, each with what it takes. sweep takes replay's too.
_cachessd_flags() {
	{
		"$1" "$2" --help
		[[ $2 != sweep ]] || "$1" replay --help |
			grep -vE '^  --(job|show-jobs|latencies|histograms|series|timeline[a-z-]*) '
	} 2> /dev/null | grep -oE '(^  |\[)--[a-z][a-z0-9-]*( [^] ]+)?' | sed -E 's/^[[ ]+//'
}

_cachessd_offer() { mapfile -t COMPREPLY < <(compgen -W "$1" "${@:2}" -- "$cur"); }

_cachessd_option() {
	[[ $cur != *=* ]] || return 0
	_cachessd_offer "$(_cachessd_names "$1" options)" -S =
	compopt -o nospace 2> /dev/null
}

_cachessd() {
	local cur prev words cword split flags takes
	_init_completion -s -n : || return
	local program=${words[0]/#\~/$HOME} command=${words[1]}

	if ((cword == 1)) || [[ $command == help && $cword == 2 ]]; then
		_cachessd_offer "--help --version $("$program" --help | sed -n 's/^  \([a-z-]\+\) .*/\1/p')"
		return
	fi
	if [[ " ${words[*]:0:cword} " == *" -- "* ]]; then
		_filedir
		return
	fi
	flags=$(_cachessd_flags "$program" "$command")
	takes=$(awk -v flag="$prev" '$1 == flag && NF > 1 { print $2; exit }' <<< "$flags")
	case $prev in
	--scheme | --schemes | --baseline)
		local before=${cur%"${cur##*,}"}
		cur=${cur##*,}
		_cachessd_offer "$(_cachessd_names "$program" schemes)" -P "$before"
		;;
	--preset) _cachessd_offer "$(_cachessd_names "$program" presets)" ;;
	--set) _cachessd_option "$program" ;;
	--plugin) _filedir '@(so|py)' ;;
	*)
		if [[ $takes == DIR ]]; then
			_filedir -d
		elif [[ $takes == *'|'* ]]; then
			_cachessd_offer "${takes//|/ }"
		elif [[ -n $takes || $split == true ]]; then
			[[ $takes != @(FILE*|PATH|SOCK) ]] || _filedir
		elif [[ $cur == -* ]]; then
			_cachessd_offer "--help $(cut -d ' ' -f 1 <<< "$flags" | sort -u)"
		elif [[ $command == set ]]; then
			_cachessd_option "$program"
		else
			# Such as the "stat" of "usage: cachessd trace stat".
			((cword > 2)) || _cachessd_offer "$("$program" "$command" --help 2> /dev/null |
				sed -nE 's/^(usage:| {6}) cachessd [a-z-]+ ([a-z|]+)( .*|$)/\2/p' | tr '|' ' ')"
			((${#COMPREPLY[@]})) || _filedir
		fi
		;;
	esac
}
complete -F _cachessd cachessd
