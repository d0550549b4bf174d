/* An aperture, dust or whatever else stays still while the specimen moves. */
#include <stdlib.h>

#include "analysis/align/still_votes.h"
#include "base/thread_pool.h"

enum { LEAST_PAIRS = 3, END_PAIRS = 4, MOST_PAIRS = 12 };

/* In pixels of blur. A leap takes a feature off itself, and a creep changes it in proportion. */
#define LEAST_LEAP 2.5
#define LONGEST_CREEP 1.5
#define LEAST_CLEAR_SHIFT 0.8
#define LEAST_CLEAR_LEAP 5

/* Of a leap. */
#define MOST_SHARE_OVER_MEAN 0.65

/* What moves must fill so many of the zones. A cell that swims over a still field does not. */
#define LEAST_MOVING_ZONES 4.5

/* A pair's shift, by its whole frames and by what they do not share with the mean. */
struct witness {
    struct pair_shift whole, unshared;
    double length; /* of the first */
    bool is_leap, is_near;
};

struct hearing {
    struct comparison comparison;
    struct witness witnesses[MOST_PAIRS];
    size_t first_unmeasured;
    bool has_smeared_mean; /* by a pair that moves too far for a creep */
};

static double distance(const double *from, const double *to)
{
    return hypot(hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
}

static bool is_open(const struct ballot *ballot)
{
    return int_max(ballot->votes[false], ballot->votes[true]) < LEAST_PAIRS;
}

static bool is_carried(const struct ballot *ballot)
{
    double sum = 0, squares = 0;
    for (int zone = 0; zone < ZONES * ZONES; zone++) {
        sum += ballot->moving[zone];
        squares += ballot->moving[zone] * ballot->moving[zone];
    }
    return ballot->votes[true] >= LEAST_PAIRS && sum > sqrt(LEAST_MOVING_ZONES * squares);
}

/* If all of a frame moves as one, the way over the sample's mean leads to the same shift. A still
 * part stands out in the mean, and cuts that way short. */
static bool is_short_over_mean(struct spectra *spectra, float blur, const struct pair_shift *whole)
{
    struct pair_shift there = {whole->first, spectra->count}, on = {spectra->count, whole->second};
    spectra_correlate(spectra, blur, false, &there);
    spectra_correlate(spectra, blur, false, &on);
    double along = 0, square = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        along += (there.shift[axis] + on.shift[axis]) * whole->shift[axis];
        square += whole->shift[axis] * whole->shift[axis];
    }
    return along < MOST_SHARE_OVER_MEAN * square;
}

/* What the frames do not share shows a leap, but too long if features are broad. So where the whole
 * frames have their peak near there, or well away from rest, that counts, unless it lies between a
 * still and a moving one. */
static struct error *measure_pair(void *context, size_t index, int thread)
{
    struct hearing *own = context;
    struct witness *witness = &own->witnesses[own->first_unmeasured + index];
    struct spectra spectra = spectra_of_thread(&own->comparison.survey->spectra, thread);
    const double none[AXIS_COUNT] = {0};
    float blur = own->comparison.blur;
    witness->unshared = witness->whole;
    spectra_correlate(&spectra, blur, true, &witness->unshared);
    spectra_correlate(&spectra, blur, false, &witness->whole);
    double gap = distance(witness->whole.shift, witness->unshared.shift);
    witness->length = distance(witness->whole.shift, none);
    witness->is_leap =
        witness->unshared.is_found && distance(none, witness->unshared.shift) >= LEAST_LEAP * blur;
    witness->is_near = (gap < 2 * witness->length || witness->length > LEAST_CLEAR_SHIFT * blur) &&
                       !(witness->is_leap && 2 * gap > witness->length &&
                         is_short_over_mean(&spectra, blur, &witness->whole));
    witness->is_leap |= witness->is_near && witness->length >= LEAST_LEAP * blur;
    return NULL;
}

static void hear(struct hearing *own, const struct witness *witness, struct ballot *leaps,
                 struct ballot *creeps, struct ballot *edges)
{
    float blur = own->comparison.blur;
    if (is_open(edges) && witness->length >= LEAST_CLEAR_SHIFT * blur)
        vote_on_edges(&own->comparison, &witness->whole, edges);
    own->has_smeared_mean |= witness->length >= LONGEST_CREEP * blur;
    /* Under another model, steep places may really move less. */
    bool is_creep = !own->has_smeared_mean && (!witness->is_leap || witness->is_near) &&
                    own->comparison.survey->plan->model == MODEL_TRANSLATION;
    if (is_creep && is_open(creeps))
        vote_on_creep(&own->comparison, &witness->unshared, creeps);
    if (!is_creep && witness->is_leap)
        vote_on_leap(&own->comparison, witness->is_near ? &witness->whole : &witness->unshared,
                     !witness->is_near || witness->length >= LEAST_CLEAR_LEAP * blur, leaps);
}

/* The ends of the sample come first, since a drift leaps between them if anywhere. */
static bool choose_pair(const struct spectra *spectra, size_t index, struct pair_shift *pair)
{
    *pair = (struct pair_shift){index % 2, spectra->count - 1 - index / 2};
    return index < END_PAIRS || spectra_choose_pair(spectra, index - END_PAIRS, pair);
}

static bool is_among(const struct witness *witnesses, size_t count, struct pair_shift pair)
{
    for (size_t i = 0; i < count; i++)
        if (witnesses[i].whole.first == pair.first && witnesses[i].whole.second == pair.second)
            return true;
    return false;
}

struct error *still_part_find(struct survey *survey, float blur, bool *is_found)
{
    if (survey->count < LEAST_PATTERN_FRAMES)
        return NULL;
    struct hearing *own = calloc(1, sizeof *own);
    if (!own)
        return error_out_of_memory();
    comparison_start(&own->comparison, survey, blur);
    struct ballot leaps = {0}, creeps = {0}, edges = {0};
    size_t count = 0;
    struct pair_shift pair;
    for (size_t i = 0; count < MOST_PAIRS && choose_pair(&survey->spectra, i, &pair); i++)
        if (!is_among(own->witnesses, count, pair))
            own->witnesses[count++].whole = pair;
    /* As many are measured at a time as there are threads, since the last may not be needed. */
    int threads = survey->spectra.threads;
    struct error *error = NULL;
    for (size_t i = 0; !error && is_open(&leaps) && i < count; i++) {
        own->first_unmeasured = i;
        if (i % (size_t)threads == 0)
            error = thread_pool_run_once(threads, measure_pair, own,
                                         size_min((size_t)threads, count - i));
        hear(own, &own->witnesses[i], &leaps, &creeps, &edges);
    }
    *is_found = is_carried(&leaps) || is_carried(&creeps) || is_carried(&edges);
    free(own);
    return error;
}
