#include <ctype.h>
#include <stdlib.h>

#include "analysis/flow/flow.h"

/* Into the whole settings. A default comes as the very text of its row. */
static struct error *parse_pairs(const struct option_spec *option, const char *text,
                                 void *destination)
{
    struct flow_settings *settings = destination;
    settings->pairs_are_given = text != option->initial;
    return parse_choice(option, text, &settings->pairs);
}

static struct error *parse_windows(const struct option_spec *option, const char *text,
                                   void *destination)
{
    (void)option;
    struct window_choice *choice = destination;
    *choice = (struct window_choice){0};
    if (is_word(text, "auto"))
        return NULL;
    const char *cursor = text;
    bool is_sound = true;
    do {
        if (choice->count == LIMIT_WINDOWS)
            return error_refused("there may be at most %d windows", LIMIT_WINDOWS);
        is_sound = read_size(&cursor, &choice->sizes[choice->count++]);
    } while (is_sound && take_separator(&cursor, ','));
    return is_sound && !*cursor
               ? NULL
               : error_refused("'%s' is not a list of sizes, as in 64,32,32 or 32x64,24x48", text);
}

/* The one word, which is the option's default, gives NaN. */
static struct error *parse_optional(const struct option_spec *option, const char *text,
                                    void *destination)
{
    *(double *)destination = NAN;
    return is_word(text, option->initial) ? NULL : read_number(text, destination);
}

static struct error *parse_least_score(const struct option_spec *option, const char *text,
                                       void *destination)
{
    *(double *)destination = -INFINITY;
    return is_word(text, "none") ? NULL : parse_optional(option, text, destination);
}

const char *const flow_derived_names[] = {"vorticity", "divergence",       "swirl",
                                          "rotation",  "principal_strain", "log_strain"};

static struct error *parse_derived(const struct option_spec *option, const char *text,
                                   void *destination)
{
    (void)option;
    uint32_t *derived = destination;
    *derived = 0;
    if (is_word(text, "none"))
        return NULL;
    const char *cursor = text;
    do {
        size_t length = strcspn(cursor, ", "), nearest = 0;
        struct short_text name = format_short("%.*s", (int)size_min(length, 64), cursor);
        for (char *letter = name.text; *letter; letter++)
            *letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
        for (size_t i = 1; i < ARRAY_LENGTH(flow_derived_names); i++)
            if (edit_distance(name.text, flow_derived_names[i]) <
                edit_distance(name.text, flow_derived_names[nearest]))
                nearest = i;
        if (strcmp(name.text, flow_derived_names[nearest]) != 0)
            return error_refused("there is no quantity '%.*s'; the nearest is %s", (int)length,
                                 cursor, flow_derived_names[nearest]);
        *derived |= 1U << nearest;
        cursor += length;
    } while (take_separator(&cursor, ','));
    return *cursor ? error_refused("'%s' is not a list of names, as in vorticity,swirl", text)
                   : NULL;
}

static bool background_names_file(const char *text)
{
    return is_not_keyword(text) && !is_word(text, "min") && !is_word(text, "mean");
}

#define AT(field) offsetof(struct flow_settings, field)

const struct option_spec flow_options[] = {
    {"pairs", "sequence|ab|first", "sequence", parse_pairs, 0,
     .help = "Which frames are compared: 0-1, 1-2; or 0-1, 2-3; or 0-1, 0-2"},
    {"method", "piv|dic", "piv", parse_choice, AT(method),
     .help = "Correlation with symmetric deformation; or subsets of the first image, which "
             "also give strain"},
    {"shape", "auto|affine|quadratic", "auto", parse_choice, AT(shape),
     .help = "The map of a dic subset; auto is affine. A quadratic one follows finer detail, with "
             "more noise"},
    {"window", "LIST", "auto", parse_windows, AT(windows),
     .help =
         "A size for each pass, as N, HxW or DxHxW. auto is 64,32,32,32 for piv and 64,32 for dic, "
         "without the 64 for volumes"},
    {"step", "N|HxW|DxHxW", "auto", parse_size, AT(step),
     .help = "Between the last pass's windows; auto is half a window"},
    {"mask-moves", NULL, "false", parse_switch, AT(mask_moves),
     .help = "The mask outlines a specimen in the first image, and does not apply to the second"},
    {"background", "min|mean|IMAGE", "none", parse_text, AT(background),
     .help = "Subtracted from every frame: each pixel's least or mean over the frames, or an image",
     .names_file = background_names_file},
    {"background-per-pulse", NULL, "false", parse_switch, AT(background_per_pulse),
     .help = "With --pairs ab, take the least or mean over first and second frames apart"},
    {"equalise", NULL, "false", parse_switch, AT(equalise),
     .help = "Even out local brightness and contrast, so that a few bright particles cannot "
             "outvote many faint ones"},
    {"keep-hot-pixels", NULL, "false", parse_switch, AT(keep_hot_pixels),
     .help =
         "Do not mask lone pixels that are far above their neighbours in both frames of a pair"},
    {"ensemble", NULL, "false", parse_switch, AT(ensemble),
     .help =
         "Sum the correlations of all pairs into one field, for sparse seeding in a steady flow"},
    {"median-threshold", "T", "2", parse_positive, AT(median_threshold),
     .help = "Flag a vector whose normalised median residual is above this"},
    {"min-peak-ratio", "R", "1.2", parse_positive, AT(least_peak_ratio),
     .help = "Flag a correlation whose highest peak is less than this times its next"},
    {"min-score", "S", "auto", parse_least_score, AT(least_score),
     .help = "Flag a vector that scores less; auto is none for piv and 0.5 for dic"},
    {"replace", NULL, "false", parse_switch, AT(replace),
     .help = "Fill in flagged vectors, other than masked ones, from good ones. They stay flagged"},
    {"smooth", "SIGMA", "none", parse_optional, AT(smooth),
     .help = "Smooth the displacements with a Gaussian of this many pixels"},
    {"strain-window", "N", "3", parse_count, AT(strain_window), .least = 1, .most = 31,
     .help = "Fit gradients over this many vectors along each axis; with 1, dic takes the subset's "
             "own"},
    {"derive", "LIST", "none", parse_derived, AT(derived),
     .help = "Also store any of vorticity, divergence, swirl, rotation, principal_strain and "
             "log_strain"},
    {"no-uncertainty", NULL, "false", parse_switch, AT(no_uncertainty),
     .help = "Do not store the vectors' uncertainty"},
    {"pixel-size", "SIZE[UNIT]", "auto", parse_measure, AT(pixel_size), .was_none = true,
     .most = AXIS_COUNT,
     .help = "For the velocity, as in 0.65um, or 2x0.5x0.5um for unequal axes; auto is the input's "
             "own, or none"},
    {"time-step", "TIME[UNIT]", "auto", parse_measure, AT(time_step), .was_none = true, .most = 1,
     .help = "From one frame of the input to the next, as in 20ms, or the rate, as in 50Hz; for "
             "ab, within a pair. auto is the input's own, or none"},
    {"statistics", NULL, "false", parse_switch, AT(statistics),
     .help = "Also store the mean field of all pairs, the RMS about it, and the Reynolds stresses"},
    {0},
};
