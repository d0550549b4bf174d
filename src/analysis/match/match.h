/* match: where a template occurs. */
#ifndef SLABCORR_ANALYSIS_MATCH_H
#define SLABCORR_ANALYSIS_MATCH_H

#include "amplitude/amplitude.h"
#include "analysis/common/blanks.h"
#include "analysis/match/rotations.h"
#include "phase/phase.h"
#include "whiten/whiten.h"

enum template_kind { TEMPLATE_NONE, TEMPLATE_FILE, TEMPLATE_DISK, TEMPLATE_GAUSS };

struct template_choice {
    enum template_kind kind;
    const char *text;
    double size; /* the radius or sigma */
};

struct method_choice {
    enum score_method method;
    double phase_power; /* 0 unless the plain score is phase-weighted */
};

enum edge_rule { EDGES_WHOLE, EDGES_PARTIAL };

struct tilt_choice {
    bool given;
    double range[2];
};

struct match_settings {
    struct template_choice pattern;
    struct method_choice method;
    size_t peaks;
    double threshold;
    size_t min_distance;
    int edges;
    bool write_map;

    /* Each of these makes a search. */
    const char *bank;
    struct rotation_choice rotations;
    struct symmetry symmetry;
    struct template_choice mask;
    struct tilt_choice tilts;
    bool whiten, invert;
    const char *within;
    double false_alarms; /* or 0 */
};

extern const struct option_spec match_options[];
extern const struct analysis match_analysis;

/* The first option that makes a search, or NULL. */
const char *match_search_option(const struct match_settings *settings);

enum match_output {
    OUTPUT_POSITION,
    OUTPUT_SCORE,
    OUTPUT_COUNT,
    OUTPUT_STATUS,
    OUTPUT_MAP,
    OUTPUT_AMPLITUDE,
    OUTPUT_TEMPLATE_SHAPE,
    OUTPUT_ROTATIONS,
    OUTPUT_TEMPLATE,
    OUTPUT_ANGLES,
    OUTPUT_SIGNIFICANCE,
    OUTPUT_HISTOGRAM,
    OUTPUT_CUT,
    OUTPUT_MAP_TEMPLATE,
    OUTPUT_MAP_ROTATION,
    OUTPUT_KINDS,
};

/* What the stages of a search are given. They also serve a single template with NaN pixels. */
struct search_plan {
    struct search_problem problem;
    struct whiten_problem whitening;
    struct rotations rotations;
    double *weights, *core, *units;
    int32_t *first_alike;
    uint8_t *within;

    /* The devices share each frame's variants, and the host chooses the winners of so many frames
     * between two passes. Or this is 0, and a task is a frame. */
    size_t frames_per_pass;
    struct winner *winners;
};

struct match_plan {
    const struct match_settings *settings;
    const struct analysis_input *input;
    struct image_bank bank;
    struct phase_problem scoring; /* its template is the bank's first */
    struct peaks_problem peaks;
    struct amplitude_problem amplitudes;
    bool searches;
    struct search_plan search;
    int outputs[OUTPUT_KINDS]; /* their places in the plan, or -1 */
};

struct search_worker {
    struct search_problem problem;
    struct whiten_problem whitening;
    struct open_stage whiten, search, choose, winners;
    struct block bank, white_banks, keys, sums, found;
    size_t last_part;
};

struct match_worker {
    const struct match_plan *match;
    struct workspace *workspace;
    struct open_stage score, phase, peaks, amplitude;
    struct blank_finder blanks;
    struct block maps; /* unless they are an output */
    struct block places;
    struct search_worker search;
};

static inline void *match_output(const struct match_plan *match, const struct batch *batch,
                                 enum match_output output)
{
    return match->outputs[output] < 0 ? NULL : batch->outputs[match->outputs[output]];
}

/* Loads or draws the templates, and refuses any that cannot be matched. Free the pixels. */
struct error *match_make_bank(const struct match_settings *settings,
                              const struct analysis_input *input, struct image_bank *bank);

/* Fills the image's shape, about its centre. Free the pixels. */
struct error *match_draw(const struct template_choice *choice, struct image *image);

/* Fills the search's weights and core, and makes the bank what its stages take. */
struct error *match_weigh(struct match_plan *match);

void match_declare_outputs(struct match_plan *match, struct analysis_plan *plan);

/* Those that are the same for all frames. */
struct error *match_write_constants(const struct match_plan *match,
                                    const struct result_view *result);

enum { REDUCED_KEYS, REDUCED_SUMS };
enum { PASS_OF_VARIANTS, PASS_OF_WINNERS, PASSES_PER_FRAME };

struct error *search_plan_make(struct match_plan *match);
struct error *search_plan_passes(struct match_plan *match, struct analysis_plan *plan);
void search_plan_release(struct search_plan *search);
struct pass_choice search_choose_pass(const struct match_plan *match, int pass);

struct error *search_open(struct match_worker *worker);
struct error *search_enqueue(struct match_worker *worker, const struct batch *batch);

/* After a pass of variants. */
struct error *search_choose_on_host(const struct match_plan *match, int pass,
                                    const int64_t *const *reductions,
                                    const struct result_view *result);

#endif
