#ifndef SLABCORR_OPTIONS_COMMAND_LINE_H
#define SLABCORR_OPTIONS_COMMAND_LINE_H

#include "options/option_set.h"

/* What is left of a command line. */
struct arguments {
    int count;
    char *const *words;
    char *const *whole; /* from the program's name on, ending on NULL */
};

/* The next word, or NULL. */
const char *arguments_take(struct arguments *arguments);

bool arguments_ask_for_help(struct arguments arguments);

/* Gives the options to their settings; the last of a repeated one counts, but a second config is
 * refused, and inputs add up. */
struct error *command_line_read(struct option_set *set, struct arguments arguments);

/* For a command that has no config: reads, parses and requires. */
struct error *command_line_parse(struct option_set *set, struct arguments arguments);

/* The whole line, quoted for a shell. Free it. */
char *command_line_text(char *const *words);

#endif
