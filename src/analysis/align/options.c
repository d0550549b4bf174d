#include "analysis/align/align.h"

static struct reference_choice choose_reference(const char *text)
{
    static const char *const words[] = {"mean", "first", "previous"};
    struct reference_choice choice = {ONTO_IMAGE, 0, text};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (is_word(text, words[i]))
            choice.kind = (enum reference_kind)i;
    if (read_count(&text, &choice.frame) && !*text)
        choice.kind = ONTO_FRAME;
    return choice;
}

static bool reference_names_file(const char *text)
{
    return choose_reference(text).kind == ONTO_IMAGE;
}

static struct error *parse_reference(const struct option_spec *option, const char *text,
                                     void *destination)
{
    (void)option;
    *(struct reference_choice *)destination = choose_reference(text);
    return NULL;
}

static struct error *parse_max_shift(const struct option_spec *option, const char *text,
                                     void *destination)
{
    *(double *)destination = INFINITY;
    return is_word(text, "auto") ? NULL : parse_positive(option, text, destination);
}

static struct error *parse_fill(const struct option_spec *option, const char *text,
                                void *destination)
{
    (void)option;
    *(double *)destination = NAN;
    return is_word(text, "nan") ? NULL : read_number(text, destination);
}

#define AT(field) offsetof(struct align_settings, field)

const struct option_spec align_options[] = {
    {"reference", "mean|first|previous|N|IMAGE", "mean", parse_reference, AT(reference),
     .help =
         "What each frame is measured against: the aligned mean of the others, the first frame, "
         "the last good one before it, the input's frame N, or an image",
     .names_file = reference_names_file},
    {"max-shift", "PX", "auto", parse_max_shift, AT(max_shift),
     .help = "Flag a frame that has moved this far along any axis; auto is half the frame"},
    {"keep-spikes", NULL, "false", parse_switch, AT(keep_spikes),
     .help =
         "Let lone bright or dark pixels count in the measurement, as for stars one pixel wide"},
    {"shifts", "RESULT", "none", parse_text, AT(shifts),
     .help = "Measure nothing, and move the frames by an earlier result's shifts",
     .names_file = is_not_keyword},
    {"write-images", NULL, "false", parse_switch, AT(write_images),
     .help = "Also store the aligned frames, in the input's type"},
    {"compress", NULL, "false", parse_switch, AT(compress),
     .help = "Store those frames with shuffle and gzip"},
    {"interpolation", "fourier|cubic|linear|nearest", "cubic", parse_choice, AT(interpolation),
     .help = "How frames are moved by fractions of a pixel, for the mean and the images"},
    {"fill", "VALUE", "nan", parse_fill, AT(fill),
     .help = "For the pixels of those frames that nothing covers; nan is 0 in an integer type"},
    {0},
};
