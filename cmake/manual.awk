# Turns a command's --help into roff. With part=common it gives only the options of every job, and
# with part=own all the rest.

function escaped(text) {
    sub(/^ +/, "", text)
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

/^Options of every job:/ { section = "common"; next }
/^Options.*:$/ { section = "options"; next }
/^Examples:/ { section = "examples"; print_examples = 1; next }
/^$/ { section = ""; next }
/^Exit status:|^An input is / || (section == "common") != (part == "common") { next }

section == "examples" {
    if (print_examples) print ".PP\nExamples:"
    print_examples = 0
    print ".IP \"\" 4\n" escaped($0)
    next
}

section != "" && /^ +-/ {
    sub(/^ +/, "")
    gap = index($0 "  ", "  ")
    print ".TP\n.B " escaped(substr($0, 1, gap - 1))
    if (gap <= length($0)) print escaped(substr($0, gap))
    next
}

sub(/^Usage: |^       millrace/, /^Usage/ ? "" : "millrace") { print ".B " escaped($0) "\n.br"; next }
section == "" && /^  / { print ".br" }
{ print escaped($0) }
