#compdef stompd
_stompd() {
	local -a found
	found=(${(f)"$("${(Q)words[1]}" complete -- "${(@Q)words[2,CURRENT]}" </dev/null 2>/dev/null)"})
	if (( ! $#found )); then
		_files
		return
	fi
	compadd -- ${found:#*=}
	compadd -S '' -- ${(M)found:#*=}
	return 0
}
if [[ $funcstack[1] == _stompd ]]; then
	_stompd "$@"
else
	compdef _stompd stompd
fi
