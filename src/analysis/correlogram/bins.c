#include "analysis/correlogram/correlogram.h"

static struct error *choose_space(const struct correlogram_settings *settings,
                                  struct quantise_problem *problem)
{
    int channels = problem->channels.count;
    bool is_colour = channels == 3 || channels == 4;
    if (settings->space != SPACE_AUTO)
        problem->space = (enum colour_space)settings->space;
    else
        problem->space = is_colour ? SPACE_RGB : channels == 1 ? SPACE_GREY : SPACE_CHANNELS;
    problem->component_count = problem->space == SPACE_GREY ? 1 : 3;
    if (problem->space == SPACE_CHANNELS) {
        /* A fourth channel is alpha, unless it is given bins. */
        problem->component_count = channels == 4 && settings->bins.count != 4 ? 3 : channels;
        return channels <= LIMIT_CHANNELS
                   ? NULL
                   : error_refused(
                         "there may be at most %d channels, not %d; choose one with --channel",
                         LIMIT_CHANNELS, channels);
    }
    if (is_colour || (problem->space == SPACE_GREY && channels <= 2))
        return NULL;
    if (channels == 1)
        return error_refused("--space %s needs colour, but the frames have one channel; use "
                             "--space grey, or name the colour axis c in --axes",
                             problem->space == SPACE_RGB ? "rgb" : "hsv");
    return error_refused("%d channels are not a colour; use --space channels, or --channel",
                         channels);
}

static struct error *choose_bins(struct bins_choice choice, struct quantise_problem *problem,
                                 int *bin_count)
{
    static const struct bins_choice defaults[] = {[SPACE_RGB] = {1, {4}},
                                                  [SPACE_HSV] = {3, {8, 3, 3}},
                                                  [SPACE_GREY] = {1, {16}},
                                                  [SPACE_CHANNELS] = {1, {16}}};
    if (!choice.count)
        choice = defaults[problem->space];
    if (choice.count != 1 && choice.count != problem->component_count)
        return error_refused("--bins has %d numbers, but this --space has %d component%s",
                             choice.count, problem->component_count,
                             problem->component_count == 1 ? "" : "s");
    bool adds = problem->space == SPACE_CHANNELS;
    size_t total = !adds;
    for (int i = 0; i < problem->component_count; i++) {
        size_t bins = choice.bins[choice.count == 1 ? 0 : i];
        total = adds ? size_add(total, bins) : size_multiply(total, bins);
        if (total > LIMIT_BINS)
            return error_refused("--bins may make at most %d bins in all%s", LIMIT_BINS,
                                 choice.count < problem->component_count
                                     ? ", and a single number is for each component"
                                     : "");
        problem->bins[i] = (int)bins;
    }
    *bin_count = (int)total;
    return NULL;
}

static struct error *choose_range(struct range_choice choice, const struct analysis_input *input,
                                  struct quantise_problem *problem)
{
    problem->low = choice.low;
    problem->high = choice.high;
    if (choice.given)
        return NULL;
    if (input->is_corrected || !pixel_is_integer(input->stored_type))
        return error_refused("%s values have no range of their own; give one with --range LO:HI, "
                             "as in 0:1.001, since HI is excluded",
                             input->is_corrected ? "corrected"
                                                 : pixel_type_name(input->stored_type));
    double values = ldexp(1, 8 * (int)pixel_size(input->stored_type));
    problem->low = isnan(pixel_unsigned_maximum(input->stored_type)) ? -values / 2 : 0;
    problem->high = problem->low + values;
    /* A double rounds the largest 64-bit integers up to that end, which is excluded. */
    if (problem->high - 1 == problem->high)
        problem->high = nextafter(problem->high, INFINITY);
    return NULL;
}

struct error *correlogram_plan_bins(const struct correlogram_settings *settings,
                                    const struct analysis_input *input,
                                    struct quantise_problem *problem, int *bin_count)
{
    *problem = (struct quantise_problem){input->frame, input->channels};
    struct error *error = choose_space(settings, problem);
    if (!error)
        error = choose_bins(settings->bins, problem, bin_count);
    return error ? error : choose_range(settings->range, input, problem);
}

void correlogram_settle_bins(const struct correlogram_settings *settings,
                             const struct quantise_problem *problem, struct analysis_plan *plan)
{
    static const struct short_text spaces[] = {[SPACE_RGB] = {"rgb"},
                                               [SPACE_HSV] = {"hsv"},
                                               [SPACE_GREY] = {"grey"},
                                               [SPACE_CHANNELS] = {"channels"}};
    if (settings->space == SPACE_AUTO)
        analysis_settle(plan, "space", spaces[problem->space]);
    size_t bins[LIMIT_CHANNELS];
    for (int i = 0; i < problem->component_count; i++)
        bins[i] = (size_t)problem->bins[i];
    if (!settings->bins.count)
        analysis_settle(plan, "bins", format_extents(bins, problem->component_count));
    if (!settings->range.given)
        analysis_settle(plan, "range",
                        format_short("%.32s:%.32s", format_exactly(problem->low).text,
                                     format_exactly(problem->high).text));
}

/* -1 if the bin says nothing of that component. */
static int place_along(const struct quantise_problem *problem, int bin, int component)
{
    if (problem->space == SPACE_CHANNELS) {
        for (int before = 0; before < component; before++)
            bin -= problem->bins[before];
        return bin >= 0 && bin < problem->bins[component] ? bin : -1;
    }
    for (int after = problem->component_count - 1; after > component; after--)
        bin /= problem->bins[after];
    return bin % problem->bins[component];
}

void correlogram_edges(const struct quantise_problem *problem, int bin_count, double *edges)
{
    for (int bin = 0; bin < bin_count; bin++)
        for (int component = 0; component < problem->component_count; component++) {
            double low = problem->low, span = problem->high - problem->low;
            if (problem->space == SPACE_HSV && component < 2) {
                low = 0;
                span = component == 0 ? 360 : 1;
            }
            int place = place_along(problem, bin, component);
            for (int side = 0; side < 2; side++)
                *edges++ = place < 0 ? NAN : low + span * (place + side) / problem->bins[component];
        }
}
