/* One row of an option table. The command line, config files and --help all read the same rows. */
#ifndef SLABCORR_BASE_OPTION_H
#define SLABCORR_BASE_OPTION_H

#include <string.h>

#include "base/scan.h"

struct option_spec;

/* `text` outlives the destination. The message says what was expected; the caller adds where. */
typedef struct error *option_parser(const struct option_spec *option, const char *text,
                                    void *destination);

enum option_role {
    ROLE_ANALYSIS,     /* it decides the numbers */
    ROLE_MACHINE,      /* it decides how they are computed or reported */
    ROLE_ONE_RUN,      /* it is about this run's files, and is not for a repeat */
    ROLE_COMMAND_LINE, /* it is no key of a config */
};

/* A table ends on a row without a name. */
struct option_spec {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *initial;    /* NULL if it is required */
    option_parser *parse;
    size_t offset; /* of the destination in the table's settings */
    const char *help;
    char letter;
    bool positional; /* it may be given without its name */
    bool repeats;    /* its values make a list, with one on each line */
    bool was_none;   /* by default, in an earlier release, whose runs must resume */
    enum option_role role;
    const char *unless;                   /* the option that may take a required one's place */
    size_t least, most;                   /* for parse_count and parse_auto_count */
    bool (*names_file)(const char *text); /* whether this value is a path */
};

/* Destinations in order: bool; size_t; size_t, 0 for "auto"; size_t bytes, 0 for "auto"; const
 * char *, NULL for "none"; int, the value's place among value_name's "a|b|c". */
option_parser parse_switch, parse_count, parse_auto_count, parse_bytes, parse_text, parse_choice;

/* Into a double. */
option_parser parse_positive;

/* For names_file: anything but "none" and "auto". */
bool is_not_keyword(const char *text);

/* Whether the option may name an image or a table, and so an array instead. */
static inline bool option_takes_array(const struct option_spec *option)
{
    return option->names_file && option->role == ROLE_ANALYSIS &&
           strcmp(option->value_name, "RESULT") != 0;
}

#endif
