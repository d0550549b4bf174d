#include <stdlib.h>
#include <string.h>

#include "analysis/correlogram/correlogram.h"

static struct error *parse_bins(const struct option_spec *option, const char *text,
                                void *destination)
{
    (void)option;
    struct bins_choice *choice = destination;
    *choice = (struct bins_choice){0};
    if (is_word(text, "auto"))
        return NULL;
    const char *cursor = text;
    bool is_sound = true;
    do {
        is_sound = choice->count < LIMIT_CHANNELS &&
                   read_count(&cursor, &choice->bins[choice->count]) &&
                   choice->bins[choice->count] > 0;
        choice->count += is_sound;
    } while (is_sound && take_separator(&cursor, 'x'));
    return is_sound && !*cursor
               ? NULL
               : error_refused(
                     "'%s' is not a number of bins, or one for each channel, as in 16 or 4x4x4",
                     text);
}

static struct error *parse_range(const struct option_spec *option, const char *text,
                                 void *destination)
{
    (void)option;
    struct range_choice *choice = destination;
    *choice = (struct range_choice){!is_word(text, "auto")};
    if (!choice->given)
        return NULL;
    const char *colon = strchr(text, ':');
    if (!colon)
        return error_refused("'%s' is not LO:HI, as in 0:4096", text);
    char *low = strndup(text, size_min((size_t)(colon - text), strcspn(text, " \t")));
    struct error *error = low ? read_number(low, &choice->low) : error_out_of_memory();
    if (!error && skip_spaces(text + strlen(low)) != colon)
        error = error_refused("'%s' is not LO:HI, as in 0:4096", text);
    free(low);
    if (!error)
        error = read_number(skip_spaces(colon + 1), &choice->high);
    if (!error && !(choice->low < choice->high && choice->high - choice->low < 1e300))
        error = error_refused("in '%s', HI must be above LO, and by less than 1e300", text);
    return error;
}

static bool read_length(const char **cursor, bool may_be_negative, int *length)
{
    bool is_negative = may_be_negative && **cursor == '-';
    *cursor += is_negative || (may_be_negative && **cursor == '+');
    size_t count = 0;
    if (!read_count(cursor, &count) || count > LIMIT_IMAGE_SIDE)
        return false;
    *length = is_negative ? -(int)count : (int)count;
    return true;
}

static bool read_relation(const char **cursor, bool is_ring, struct relation *relation)
{
    if (is_ring)
        return read_length(cursor, false, &relation->distance) && relation->distance > 0;
    return read_length(cursor, true, &relation->offset.dy) && take_separator(cursor, ',') &&
           read_length(cursor, true, &relation->offset.dx);
}

static struct error *parse_relations(const struct option_spec *option, const char *text,
                                     bool are_rings, struct relation_choice *choice)
{
    memset(choice, 0, sizeof *choice);
    if (is_word(text, option->initial))
        return NULL;
    const char *cursor = text;
    bool is_sound = true;
    do {
        if (choice->count == LIMIT_RELATIONS)
            return error_refused("there may be at most %d", LIMIT_RELATIONS);
        is_sound = read_relation(&cursor, are_rings, &choice->relations[choice->count++]);
    } while (is_sound && take_separator(&cursor, are_rings ? ',' : ';'));
    if (is_sound && !*cursor)
        return NULL;
    return are_rings ? error_refused("'%s' is not a list of distances from 1 to %d, as in 1,3,5,7",
                                     text, LIMIT_IMAGE_SIDE)
                     : error_refused("'%s' is not a list of offsets of up to %d, as in '0,1;-1,1'",
                                     text, LIMIT_IMAGE_SIDE);
}

static struct error *parse_distances(const struct option_spec *option, const char *text,
                                     void *destination)
{
    return parse_relations(option, text, true, destination);
}

static struct error *parse_offsets(const struct option_spec *option, const char *text,
                                   void *destination)
{
    return parse_relations(option, text, false, destination);
}

#define AT(field) offsetof(struct correlogram_settings, field)

const struct option_spec correlogram_options[] = {
    {"space", "rgb|hsv|grey|channels|auto", "auto", parse_choice, AT(space),
     .help = "What is put into bins: the colour, its luma, or each channel alone; auto is rgb for "
             "colour, grey for one channel, else channels"},
    {"bins", "N|NxNxN", "auto", parse_bins, AT(bins),
     .help = "For each component, the first the most significant; auto is 4x4x4 in rgb, 8x3x3 in "
             "hsv, else 16"},
    {"range", "LO:HI", "auto", parse_range, AT(range),
     .help = "The values that the bins divide, HI excluded; others are left out. auto is an "
             "integer type's whole range"},
    {"distances", "LIST", "auto", parse_distances, AT(distances),
     .help = "Square rings about each pixel; auto is 1,3,5,7 unless there are offsets"},
    {"offsets", "DY,DX;DY,DX", "none", parse_offsets, AT(offsets),
     .help = "Single offsets, in place of rings"},
    {"kind", "same|full", "same", parse_choice, AT(kind),
     .help =
         "Count the pairs within each bin, or those of every two bins: the co-occurrence matrix"},
    {"features", NULL, "false", parse_switch, AT(features),
     .help = "With full, also store contrast, homogeneity, energy, correlation and entropy"},
    {0},
};
