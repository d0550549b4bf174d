/* The options of one command, with the text that each was given. Values are kept as text until all
 * sources are in, so that the same text can be parsed and written into a result's config. */
#ifndef SLABCORR_OPTIONS_OPTION_SET_H
#define SLABCORR_OPTIONS_OPTION_SET_H

#include "base/option.h"
#include "base/text.h"

enum { MAX_OPTIONS = 64 };

struct setting {
    const struct option_spec *spec;
    const char *heading; /* of its table, for --help */
    void *destination;
    char *text;          /* NULL if it was not given */
    char *origin;        /* where it was given, for messages */
    size_t length, room; /* of the text, once it is a list */
};

struct option_set {
    const char *command;
    size_t count;
    struct setting settings[MAX_OPTIONS];
};

void option_set_add(struct option_set *set, const char *heading, const struct option_spec *table,
                    void *settings);
void option_set_release(struct option_set *set);

struct setting *option_set_find(struct option_set *set, const char *name);
const char *option_set_nearest(const struct option_set *set, const char *name);

/* Takes both strings, which may be the NULL of a failed allocation. */
struct error *setting_give(struct setting *setting, char *text, char *origin);

/* The same, but for an option that repeats the text joins those before it. */
struct error *setting_add(struct setting *setting, char *text, char *origin);

/* The text that counts: the one given, or else the default. */
const char *setting_text(const struct setting *setting);

/* Fills the destination of every setting that has a text. */
struct error *option_set_parse(struct option_set *set);

/* Refuses if one has none. */
struct error *option_set_require(const struct option_set *set);

#endif
