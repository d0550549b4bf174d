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

#define AT(field) offsetof(struct match_settings, field)

const struct option_spec match_options[] = {
    {"template", "IMAGE|disk:RADIUS|gauss:SIGMA", NULL, parse_template, AT(pattern),
     .help = "What to look for: an image, or a bright disk or Gaussian spot of a size in pixels",
     .names_file = template_names_file},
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
    {0},
};
