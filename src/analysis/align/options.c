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

static struct error *parse_up_to(const struct option_spec *option, const char *text,
                                 void *destination)
{
    struct error *error = parse_positive(option, text, destination);
    if (!error && *(double *)destination > (double)option->most)
        return error_refused("it must be at most %zu, not %s", option->most, text);
    return error;
}

static struct error *parse_blur(const struct option_spec *option, const char *text,
                                void *destination)
{
    *(double *)destination = 0;
    return is_word(text, "auto") ? NULL : parse_up_to(option, text, destination);
}

static struct error *parse_block(const struct option_spec *option, const char *text,
                                 void *destination)
{
    return parse_size(option, is_word(text, "auto") ? option->initial : text, destination);
}

#define AT(field) offsetof(struct align_settings, field)

const struct option_spec align_options[] = {
    {"model", "translation|rigid|affine|nonrigid", "translation", parse_choice, AT(model),
     .help = "What a frame may do: drift; also turn; also scale and shear; or drift and bend"},
    {"reference", "mean|first|previous|N|IMAGE", "mean", parse_reference, AT(reference),
     .help =
         "What each frame is measured against: the aligned mean of the others, the first frame, "
         "the last good one before it, the input's frame N, or an image",
     .names_file = reference_names_file},
    {"max-shift", "PX", "auto", parse_max_shift, AT(max_shift),
     .help = "Flag a frame that has moved this far along any axis; auto is half the frame"},
    {"max-angle", "DEG", "20", parse_up_to, AT(max_angle), .most = 180,
     .help = "For rigid and affine: search turns up to this, and flag a frame beyond; 180 is any"},
    {"block", "N|HxW|DxHxW", "64", parse_block, AT(block),
     .help =
         "For nonrigid: the size of the parts that move as one; flat ones follow a raster scan"},
    {"blur", "SIGMA", "auto", parse_blur, AT(blur), .most = MAX_BLUR,
     .help = "In pixels, at least 1: how much the frames are blurred for the measurement"},
    {"keep-patterns", NULL, "false", parse_switch, AT(keep_patterns),
     .help = "Let what seems fixed to the detector, and ripples, count in the measurement"},
    {"keep-spikes", NULL, "false", parse_switch, AT(keep_spikes),
     .help =
         "Let lone bright or dark pixels count in the measurement, as for stars one pixel wide"},
    {"shifts", "RESULT", "none", parse_text, AT(shifts),
     .help = "Measure nothing, and move the frames as an earlier result says",
     .names_file = is_not_keyword},
    {"write-images", NULL, "false", parse_switch, AT(write_images),
     .help = "Also store the aligned frames"},
    {"image-type", "input|float32", "input", parse_choice, AT(image_type),
     .help = "The type of those frames; float32 keeps the counts of single photons"},
    {"compress", NULL, "false", parse_switch, AT(compress),
     .help = "Store those frames with shuffle and gzip"},
    {"interpolation", "fourier|cubic|linear|nearest", "cubic", parse_choice, AT(interpolation),
     .help = "How frames are moved by fractions of a pixel, for the mean and the images"},
    {"fill", "VALUE", "nan", parse_fill, AT(fill),
     .help = "For the pixels of those frames that nothing covers; nan is 0 in an integer type"},
    {0},
};
