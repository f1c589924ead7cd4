#compdef @program@
# Where the program offers nothing, zsh offers files.
local -a offers=(${(f)"$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX")"})

if ((${#offers})); then
    offers=("${(@)offers/$'\t'/:}")
    _describe word offers
else
    compset -P '--*='
    _files
fi
