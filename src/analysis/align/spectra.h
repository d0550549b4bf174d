/* The spectra of the middle of a few frames. White noise of variance 1 has a power of 1. */
#ifndef SLABCORR_ANALYSIS_ALIGN_SPECTRA_H
#define SLABCORR_ANALYSIS_ALIGN_SPECTRA_H

#include "common/complex_math.h"
#include "common/fft.h"
#include "common/frames.h"

/* Rings are a 32nd of Nyquist's frequency wide. From HIGH_RING on, a specimen seldom has any power.
 * Waves of the slowest ring, a few to a side, are mostly lighting, and in no statistic. Those from
 * NYQUIST_RING on are left out of the floor, since odd and even pixels often differ. */
enum { HIGH_RING = 24, NYQUIST_RING = 31, RINGS = 48, SLOW_RING = RINGS };

static inline int ring_of(double radians)
{
    return int_min((int)(radians * 32 / M_PI), RINGS - 1);
}

static inline bool is_high_ring(int ring)
{
    return ring >= HIGH_RING && ring < NYQUIST_RING;
}

static inline double ring_radians(int ring)
{
    return (ring + 0.5) * M_PI / 32;
}

/* What a wave's power counts for in a shift, which goes by slopes of lightly blurred frames. */
static inline double slope_weight(double radians)
{
    return radians * radians * exp(-0.83 * radians * radians);
}

/* It starts zeroed. */
struct spectra {
    int axis_count;
    struct shape whole, half;
    struct box crop;
    size_t count, bins, stride;
    double independent_share; /* of the bins, which the window ties together */

    struct fft_plan *forward, *backward;
    struct complex_float *values; /* each frame's, then their mean */
    float *map;                   /* of the crop's shape */
    float *power;                 /* the frames' mean */
    uint8_t *rings;
    float *windows; /* for z, y and x in turn */

    int threads; /* each has a spare and a map, after the first's */
    struct complex_float *spare;

    double ring_bins[RINGS + 1], ring_power[RINGS + 1];
    double floor; /* the power of the high rings */
};

/* Close them after an error too. */
struct error *spectra_open(struct spectra *spectra, int axis_count, struct shape whole,
                           size_t count, int threads);
void spectra_close(struct spectra *spectra);

void spectra_take(struct spectra *spectra, const float *frames);

/* A copy that works in a thread's own spare and map. */
struct spectra spectra_of_thread(const struct spectra *spectra, int thread);

/* `count` gives the mean. */
static inline struct complex_float *spectrum_of(const struct spectra *spectra, size_t frame)
{
    return spectra->values + frame * spectra->stride;
}

/* In cycles across the crop. */
struct point spectra_frequency(const struct spectra *spectra, size_t bin);
double spectra_phase(const struct spectra *spectra, struct point frequency, const double *shift);
float spectra_power_at(const struct spectra *spectra, struct point frequency);

/* A ring's power over a floor, or 0 if chance explains that. */
double spectra_signal(const struct spectra *spectra, int ring, double floor);

/* The slopes' mean square, of all that is over the floor. */
double spectra_slope_energy(const struct spectra *spectra);

/* Whether they have power over the floor that is not in lines or peaks. Chance is that of so many
 * independent frames. */
struct error *spectra_find_texture(const struct spectra *spectra, size_t frames, bool *has_texture);

/* Transforms the spare into the map. */
void spectra_invert(struct spectra *spectra);
float spectra_map_at(const struct spectra *spectra, struct point lag);
const float *spectra_map_row(const struct spectra *spectra, struct point lag); /* from x = 0 */

/* The place of the map's peak at a lag, to a fraction of a pixel. */
void spectra_place_peak(const struct spectra *spectra, struct point lag, double *place);

/* second(x + shift) is about first(x). */
struct pair_shift {
    size_t first, second;
    double shift[AXIS_COUNT];
    bool is_found;
};

/* The `index`th of a few pairs, of frames that are far apart and then of neighbours, if there are
 * so many. */
bool spectra_choose_pair(const struct spectra *spectra, size_t index, struct pair_shift *pair);

/* Of the pair's frames. `is_less_mean` leaves out what all frames share. */
void spectra_correlate(struct spectra *spectra, double blur, bool is_less_mean,
                       struct pair_shift *pair);

#endif
