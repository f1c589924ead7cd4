# Completion of @program@. Where the program offers nothing, fish offers files.
function __gridspan_offers
    set -l words (commandline --tokenize --current-process --cut-at-cursor)
    set -l begun (commandline --current-token --cut-at-cursor)
    command $words[1] --complete $words[2..] "$begun" | string match --entire \t
end
complete --command @program@ --condition '__gridspan_offers >/dev/null' --no-files \
    --arguments '(__gridspan_offers)'
