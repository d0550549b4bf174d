#!/usr/bin/env bash
# Prints the bash completion: the program's words as functions, then the code that offers them.
#
#   completion.sh PROGRAM
set -euo pipefail
program=$1
here=$(dirname "$0")
analyses=$("$here/commands.sh" "$program" Analyses | xargs)
others=$("$here/commands.sh" "$program" "Other commands" | xargs)

# Each line is an option, then the name of its value.
options_of() {
    "$program" "$1" --help | sed -nE ':join; /[|]$/ { N; s/\n *//; b join; }; s/^  (-[A-Za-z], )?(--[a-z].*)/\2/p'
}

echo "# Bash completion for $("$program" --version), generated from its option tables."
echo "_slabcorr_analyses() { echo $analyses; }"
echo "_slabcorr_others() { echo $others; }"

printf '%s\n' '_slabcorr_options() {' "    case \$1 in"
for name in $analyses $others; do
    echo "    $name) echo $(options_of "$name" | cut -d ' ' -f 1 | xargs) ;;"
done
printf '%s\n' '    esac' '}'

printf '%s\n' '_slabcorr_choices() {' "    case \$1 in"
for name in $analyses $others; do
    # A word with capitals stands for a value of the user's own.
    options_of "$name" | awk -v name="$name" '{
        choices = ""
        count = split($2, words, "|")
        for (i = 1; i <= count; i++)
            if (words[i] ~ /^[[:lower:]][[:lower:][:digit:]_-]*$/)
                choices = choices " " words[i]
        if (choices != "")
            print "    \"" name " " $1 "\") echo" choices " ;;"
    }'
done
printf '%s\n' '    esac' '}'

sed 1d "$here/completion.bash"
