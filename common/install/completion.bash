# Completion of @program@ for bash-completion. Where the program offers nothing, bash offers files.
_gridspan() {
    local cur prev words cword
    _init_completion -n =: || return
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]:1:cword-1}" "$cur" | cut -f 1)
}
complete -o default -F _gridspan @program@
