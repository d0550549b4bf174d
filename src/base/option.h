/* One row of an option table. The command line, config files and --help all read the same rows. */
#ifndef SLABCORR_BASE_OPTION_H
#define SLABCORR_BASE_OPTION_H

#include "base/error.h"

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
    enum option_role role;
    size_t least, most;                   /* for parse_count and parse_auto_count */
    bool (*names_file)(const char *text); /* whether this value is a path */
};

/* Destinations in order: bool; size_t; size_t, 0 for "auto"; size_t bytes, 0 for "auto"; const
 * char *, NULL for "none"; int, the value's place among value_name's "a|b|c". */
option_parser parse_switch, parse_count, parse_auto_count, parse_bytes, parse_text, parse_choice;

/* Into a double. */
option_parser parse_positive;

/* A finite decimal number that is all of `text`. */
struct error *read_number(const char *text, double *number);

/* Digits at the cursor, which moves past them. */
bool read_count(const char **cursor, size_t *count);

const char *skip_spaces(const char *text);

/* Moves past `separator`, in either case, and the spaces around it, if it is next. */
bool take_separator(const char **cursor, char separator);

/* As strcasecmp, for a value that a user may have capitalised. */
bool is_word(const char *text, const char *word);

/* The rest of `text` after `prefix` in any letter case, or NULL. */
const char *after_word(const char *text, const char *prefix);

/* For names_file: anything but "none" and "auto". */
bool is_not_keyword(const char *text);

#endif
