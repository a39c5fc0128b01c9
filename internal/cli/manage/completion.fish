function __stompd_complete
	set -l words (commandline -opc)
	set -l word (commandline -ct | string unescape)
	set -l program $words[1]
	set -e words[1]
	set -l found ($program complete -- $words "$word" </dev/null 2>/dev/null)
	if set -q found[1]
		printf '%s\n' $found
	else
		__fish_complete_path "$word"
	end
end
complete -c stompd -f -a '(__stompd_complete)'
