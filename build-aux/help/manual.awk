# Turns one command's --help into roff. `part` is all, or for an analysis own or shared: the latter
# is the options that every analysis has.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    while (sub(/`/, "\\fB", text))
        sub(/`/, "\\fR", text)
    return "\\&" text
}

BEGIN { shown = part != "shared" }

NR == 1 {
    if (shown)
        print ".SS " $3 "\n.B " escaped(substr($0, length("Usage: ") + 1)) "\n.PP"
    next
}

!NF { starts_section = NR > 2; next }

starts_section {
    starts_section = 0
    is_own = $0 == "Analysis" || $0 == "Example"
    shown = part == "all" || is_own == (part == "own")
    if (shown && part == "shared")
        print ".SS " escaped($0)
    else if (shown && $0 != "Analysis" && $0 != "Options")
        print ".PP\n.I " escaped($0) "\n.br"
    next
}

!shown { next }

/^  (-[A-Za-z], )?--[a-z]/ {
    while (/\|$/ && (getline rest) > 0) {
        sub(/^ +/, "", rest)
        $0 = $0 rest
    }
    split(substr($0, 3), columns, "  ")
    name = escaped(columns[1])
    if (length(columns[1]) > 60)
        gsub(/\|/, " | ", name)
    print ".TP\n\\fB" name "\\fR " escaped(columns[2])
    next
}

{
    sub(/^ +/, "")
    print escaped($0)
}
