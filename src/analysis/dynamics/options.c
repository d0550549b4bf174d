#include <string.h>

#include "analysis/dynamics/dynamics.h"

static struct error *parse_lags(const struct option_spec *option, const char *text,
                                void *destination)
{
    (void)option;
    struct lag_choice *choice = destination;
    const char *levels = after_word(text, "multi-tau"),
               *cursor = levels ? levels : after_word(text, "linear");
    *choice = (struct lag_choice){levels != NULL};
    bool has_kind = cursor && take_separator(&cursor, ':');
    if (has_kind && !levels && is_word(cursor, "all"))
        return NULL;
    if (!has_kind || !read_count(&cursor, &choice->most) || *cursor || choice->most == 0)
        return error_refused("'%s' is not multi-tau:M, linear:M or linear:all, with M above 0",
                             text);
    return levels && choice->most % 2
               ? error_refused("multi-tau needs an even number, not %zu", choice->most)
               : NULL;
}

bool read_frame_range(const char **cursor, struct item_range *range)
{
    if (!read_count(cursor, &range->first))
        return false;
    size_t end = range->first + 1;
    if (take_separator(cursor, ':') && !read_count(cursor, &end))
        return false;
    range->count = end - range->first;
    return end > range->first && (take_separator(cursor, ',') ? **cursor : !**cursor);
}

static struct error *parse_skipped(const struct option_spec *option, const char *text,
                                   void *destination)
{
    struct item_range range;
    for (const char *cursor = text; *cursor && !is_word(text, "none");)
        if (!read_frame_range(&cursor, &range))
            return error_refused(
                "'%s' is not a list of frames and ranges, as in 3,10:20, whose ends are excluded",
                text);
    return parse_text(option, text, destination);
}

static bool read_real(const char **cursor, double *value)
{
    size_t length = strcspn(*cursor, ":, \t");
    struct error *error = read_number(format_short("%.*s", (int)length, *cursor).text, value);
    bool is_sound = !error && fabs(*value) < 1e9;
    *cursor += length;
    error_free(error);
    return is_sound;
}

static struct error *parse_rings(const struct option_spec *option, const char *text,
                                 void *destination)
{
    (void)option;
    struct ring_choice *rings = destination;
    const char *cursor = text;
    *rings = (struct ring_choice){0};
    if (is_word(text, "none") ||
        (read_real(&cursor, &rings->inner) && take_separator(&cursor, ':') &&
         read_real(&cursor, &rings->outer) && take_separator(&cursor, ':') &&
         read_count(&cursor, &rings->count) && !*cursor && rings->inner >= 0 &&
         rings->outer > rings->inner && rings->count > 0 && rings->count <= LIMIT_BINS))
        return NULL;
    return error_refused(
        "'%s' is not R0:R1:N, with radii that rise from 0 or more and 1 to %d rings", text,
        LIMIT_BINS);
}

static struct error *parse_centre(const struct option_spec *option, const char *text,
                                  void *destination)
{
    (void)option;
    struct centre_choice *centre = destination;
    const char *cursor = text;
    *centre = (struct centre_choice){!is_word(text, "none")};
    if (!centre->is_given || (read_real(&cursor, &centre->y) && take_separator(&cursor, ',') &&
                              read_real(&cursor, &centre->x) && !*cursor))
        return NULL;
    return error_refused("'%s' is not Y,X in pixels, as in 511.5,480", text);
}

static struct error *parse_block(const struct option_spec *option, const char *text,
                                 void *destination)
{
    *(size_t *)destination = 0;
    return is_word(text, "none") ? NULL : parse_count(option, text, destination);
}

#define AT(field) offsetof(struct dynamics_settings, field)

const struct option_spec dynamics_options[] = {
    {"method", "g2|ddm", "g2", parse_choice, AT(method),
     .help = "Correlate each pixel's intensity (XPCS), or each frequency of the frames "
             "(differential dynamic microscopy)"},
    {"lags", "multi-tau:M|linear:M|linear:all", "multi-tau:8", parse_lags, AT(lags),
     .help =
         "The lags 1 to M; multi-tau goes on with M/2 more for each doubling, and needs an even M"},
    {"skip-frames", "LIST", "none", parse_skipped, AT(skipped),
     .help = "Frames of the input that are in no pair, as in 3,10:20"},
    {"fit", "exponential|stretched|none", "exponential", parse_choice, AT(fit),
     .help = "The decay that is fitted to each region"},
    {"time-step", "TIME[UNIT]", "auto", parse_measure, AT(time_step), .most = 1,
     .help = "From one frame of the input to the next, or a rate in Hz; auto is the NXdetector's "
             "frame_time, or else 1"},
    {"pixel-size", "SIZE[UNIT]", "none", parse_measure, AT(pixel_size), .most = 1,
     .help = "For q: in the specimen for ddm, and on the detector for rings"},
    {"regions", "IMAGE", "none", parse_text, AT(regions), .names_file = is_not_keyword,
     .help = "For g2: a whole number for each pixel, which names its region; 0 is none. By default "
             "the frame is one region"},
    {"rings", "R0:R1:N", "none", parse_rings, AT(rings),
     .help = "For g2: N regions of equal width between two radii in pixels"},
    {"centre", "Y,X", "none", parse_centre, AT(centre),
     .help = "Of the rings, in pixels of the whole frame"},
    {"distance", "SIZE[UNIT]", "none", parse_measure, AT(distance), .most = 1,
     .help = "From the specimen to the detector, for the rings' q"},
    {"wavelength", "SIZE[UNIT]", "none", parse_measure, AT(wavelength), .most = 1,
     .help = "For the rings' q, which is in its inverse unit. An X-ray's energy, as in 8keV, gives "
             "1/A"},
    {"two-time", "B", "none", parse_block, AT(block_frames), .least = 1,
     .most = LIMIT_SUMMED_FRAMES, .help = "For g2: also correlate every two blocks of B frames"},
    {"monitor", "FILE:/dataset", "none", parse_text, AT(monitor), .names_file = is_not_keyword,
     .help = "For g2: a divisor for each frame of the input, such as the beam's flux"},
    {"taper", NULL, "false", parse_switch, AT(taper),
     .help = "For ddm: fade the frames to their edges, where particles come and go"},
    {0},
};
