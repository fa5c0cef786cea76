#!/bin/sh
# Usage: manual.sh PROGRAM OUTPUT
# Writes the manual page: millrace.1.in, filled in with the program's own help.
set -eu
here=$(dirname "$0")
program=$1
overview=$("$program" --help)

as_roff() {
    awk -f "$here/manual.awk" -v part="$1"
}

describe_commands() {
    for name in $(echo "$overview" | sed -n "/^$1:/,/^\$/ s/^  \([a-z]*\) .*/\1/p"); do
        echo ".SS $name"
        "$program" "$name" --help | as_roff own
        # Forms such as "kv serve" have help of their own.
        for form in $("$program" "$name" --help |
            sed -n "s/^\(Usage:\)\{0,1\} *millrace $name \([a-z]*\) \[OPTION.*/\2/p"); do
            echo ".SS $name $form"
            "$program" "$name" "$form" --help | as_roff own
        done
    done
}

while IFS= read -r line; do
    case $line in
    @TITLE@) printf '.TH MILLRACE 1 "" "%s"\n' "$("$program" --version)" ;;
    @COMMON@) "$program" wordcount --help | as_roff common ;;
    @JOBS@) describe_commands Jobs ;;
    @TOOLS@) describe_commands Tools ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$here/millrace.1.in" >"$2.new"
mv "$2.new" "$2"
