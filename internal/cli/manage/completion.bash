_stompd() {
	# Bash also breaks words at : and =, so they are split here, and only the last part is replaced.
	local line=${COMP_LINE:0:COMP_POINT} words candidate
	# shellcheck disable=SC2162 # backslashes quote, as they will when the line is run
	read -a words <<<"$line"
	[[ $line == *[^\\][[:space:]] ]] && words+=("")
	local word=${words[${#words[@]} - 1]}
	local kept=${word%"${word##*[:=]}"}
	COMPREPLY=()
	while IFS= read -r candidate; do
		[[ $candidate == *= ]] && compopt -o nospace 2>/dev/null
		printf -v candidate %q "${candidate#"$kept"}"
		COMPREPLY+=("$candidate")
	done < <("$1" complete -- "${words[@]:1}" </dev/null 2>/dev/null)
}
complete -o default -F _stompd stompd
