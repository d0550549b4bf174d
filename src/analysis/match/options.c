#include <ctype.h>
#include <string.h>

#include "analysis/match/match.h"
#include "base/limits.h"

static bool template_names_file(const char *text)
{
    return !after_word(text, "disk:") && !after_word(text, "gauss:");
}

static struct error *parse_template(const struct option_spec *option, const char *text,
                                    void *destination)
{
    (void)option;
    struct template_choice *choice = destination;
    *choice = (struct template_choice){.kind = TEMPLATE_FILE, .text = text};
    if (template_names_file(text))
        return NULL;
    const char *radius = after_word(text, "disk:");
    choice->kind = radius ? TEMPLATE_DISK : TEMPLATE_GAUSS;
    struct error *error = read_number(radius ? radius : after_word(text, "gauss:"), &choice->size);
    if (!error && !(choice->size > 0 && choice->size < LIMIT_IMAGE_SIDE))
        error = error_refused("the size in '%s' must be above 0 and fit a frame", text);
    return error;
}

static struct error *parse_method(const struct option_spec *option, const char *text,
                                  void *destination)
{
    struct method_choice *choice = destination;
    *choice = (struct method_choice){is_word(text, "zncc") ? SCORE_ZNCC : SCORE_PLAIN, 0};
    if (is_word(text, "zncc") || is_word(text, "plain"))
        return NULL;
    const char *power = after_word(text, "phase:");
    if (!power)
        return error_refused("'%s' is not one of %s", text, option->value_name);
    struct error *error = read_number(power, &choice->phase_power);
    if (!error && (choice->phase_power < 0 || choice->phase_power > 1))
        error = error_refused("the power in '%s' must be from 0 to 1", text);
    return error;
}

static struct error *parse_threshold(const struct option_spec *option, const char *text,
                                     void *destination)
{
    (void)option;
    *(double *)destination = -INFINITY;
    return is_word(text, "none") ? NULL : read_number(text, destination);
}

static bool mask_names_file(const char *text)
{
    return is_not_keyword(text) && template_names_file(text);
}

static struct error *parse_mask(const struct option_spec *option, const char *text,
                                void *destination)
{
    if (after_word(text, "gauss:") || is_word(text, "none"))
        return error_refused("'%s' is not one of %s", text, option->value_name);
    *(struct template_choice *)destination = (struct template_choice){TEMPLATE_NONE};
    return is_word(text, "auto") ? NULL : parse_template(option, text, destination);
}

/* What has only a number's characters is a step, so that its faults are told as a number's. */
static bool rotations_name_file(const char *text)
{
    const char *number = text + typeset_dash_length(text);
    return !is_word(text, "none") && number[strspn(number, "+-.,0123456789eE")] != '\0';
}

static struct error *parse_rotations(const struct option_spec *option, const char *text,
                                     void *destination)
{
    struct rotation_choice *choice = destination;
    *choice = (struct rotation_choice){.list = rotations_name_file(text) ? text : NULL};
    return choice->list || is_word(text, "none") ? NULL
                                                 : parse_positive(option, text, &choice->step);
}

static struct error *parse_symmetry(const struct option_spec *option, const char *text,
                                    void *destination)
{
    char family = (char)toupper((unsigned char)*text);
    const char *rest = text + (family != '\0');
    size_t order = family == 'T' ? 3 : family == 'O' ? 4 : family == 'I' ? 2 : 0;
    if (family == 'C' || family == 'D')
        read_count(&rest, &order);
    if (*rest || order < 1 || order > 360)
        return error_refused("'%s' is not one of %s, with n from 1 to 360", text,
                             option->value_name);
    *(struct symmetry *)destination = (struct symmetry){family, (int)order};
    return NULL;
}

static struct error *parse_tilts(const struct option_spec *option, const char *text,
                                 void *destination)
{
    (void)option;
    struct tilt_choice *choice = destination;
    *choice = (struct tilt_choice){!is_word(text, "none")};
    if (!choice->given)
        return NULL;
    const char *rest = NULL;
    struct error *error = read_leading_number(text, &choice->range[0], &rest);
    if (error || rest == text || !take_separator(&rest, ':')) {
        error_free(error);
        return error_refused("'%s' is not LO:HI in degrees, such as -60:60", text);
    }
    error = read_number(rest, &choice->range[1]);
    if (!error &&
        !(-90 <= choice->range[0] && choice->range[0] < choice->range[1] && choice->range[1] <= 90))
        error = error_refused("'%s' must rise, from -90 degrees or more to 90 or less", text);
    return error;
}

static struct error *parse_false_alarms(const struct option_spec *option, const char *text,
                                        void *destination)
{
    *(double *)destination = 0;
    return is_word(text, "none") ? NULL : parse_positive(option, text, destination);
}

const char *match_search_option(const struct match_settings *settings)
{
    const struct {
        const char *name;
        bool is_given;
    } options[] = {
        {"--bank", settings->bank != NULL},
        {"--rotations", settings->rotations.list || settings->rotations.step > 0},
        {"--symmetry", settings->symmetry.family != 'C' || settings->symmetry.order > 1},
        {"--template-mask", settings->mask.kind != TEMPLATE_NONE},
        {"--tilt-range", settings->tilts.given},
        {"--whiten", settings->whiten},
        {"--invert", settings->invert},
        {"--within", settings->within != NULL},
        {"--false-alarms", settings->false_alarms > 0},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
        if (options[i].is_given)
            return options[i].name;
    return NULL;
}

#define AT(field) offsetof(struct match_settings, field)

const struct option_spec match_options[] = {
    {"template", "IMAGE|disk:RADIUS|gauss:SIGMA", NULL, parse_template, AT(pattern),
     .help = "What to look for: an image, or a bright disk or Gaussian spot of a size in pixels",
     .names_file = template_names_file, .unless = "bank"},
    {"peaks", "K", "10", parse_count, AT(peaks), .help = "The most peaks to keep in each frame",
     .least = 1, .most = LIMIT_PEAKS},
    {"threshold", "S", "none", parse_threshold, AT(threshold),
     .help = "Keep only peaks that score at least this"},
    {"min-distance", "D", "1", parse_count, AT(min_distance),
     .help = "A peak is the highest score within this many pixels along every axis",
     .most = LIMIT_IMAGE_SIDE},
    {"method", "zncc|plain|phase:POWER", "zncc", parse_method, AT(method),
     .help = "Pearson's correlation; the sum of products; or that sum with the cross-spectrum "
             "divided by its magnitude to a power from 0 to 1"},
    {"edges", "whole|partial", "whole", parse_choice, AT(edges),
     .help = "With partial, the template may hang over the frame's edge by up to half its size"},
    {"write-map", NULL, "false", parse_switch, AT(write_map),
     .help = "Also store the score at every place"},
    {"bank", "STACK", "none", parse_text, AT(bank), .names_file = is_not_keyword,
     .help = "Search for several templates, along the first axis, in place of --template"},
    {"rotations", "STEP|LIST", "none", parse_rotations, AT(rotations),
     .names_file = rotations_name_file,
     .help = "Search over rotations: all, to within a step in degrees; or those in a dataset or "
             "text file, "
             "with rows of psi, or for volumes of RELION's rot, tilt and psi"},
    {"symmetry", "Cn|Dn|T|O|I", "c1", parse_symmetry, AT(symmetry),
     .help =
         "The template's point group, with RELION's axes, so that a STEP needs fewer rotations"},
    {"template-mask", "IMAGE|disk:RADIUS", "auto", parse_mask, AT(mask),
     .names_file = mask_names_file,
     .help = "Weights from 0 to 1 for the template's pixels. Under --rotations, auto is the "
             "largest disk "
             "or ball that turns within the template. A round mask is several times faster"},
    {"tilt-range", "LO:HI", "none", parse_tilts, AT(tilts),
     .help =
         "A tomogram's tilts about y, in degrees. Each turned template loses the missing wedge"},
    {"whiten", NULL, "false", parse_switch, AT(whiten),
     .help =
         "Filter each frame so that its radial power spectrum is flat, and the templates alike"},
    {"invert", NULL, "false", parse_switch, AT(invert),
     .help = "Negate the templates, for dark particles"},
    {"within", "IMAGE", "none", parse_text, AT(within), .names_file = is_not_keyword,
     .help = "Score only the places whose centre is nonzero in this image"},
    {"false-alarms", "N", "none", parse_false_alarms, AT(false_alarms),
     .help = "Keep only peaks so significant that normal noise would give at most N in a frame"},
    {0},
};
