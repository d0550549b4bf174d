/* match: where a template occurs. */
#ifndef SLABCORR_ANALYSIS_MATCH_H
#define SLABCORR_ANALYSIS_MATCH_H

#include "analysis/analysis.h"
#include "score/score.h"

enum template_kind { TEMPLATE_FILE, TEMPLATE_DISK, TEMPLATE_GAUSS };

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

struct match_settings {
    struct template_choice pattern;
    struct method_choice method;
    size_t peaks;
    double threshold;
    size_t min_distance;
    int edges;
    bool write_map;
};

extern const struct option_spec match_options[];
extern const struct analysis match_analysis;

/* Loads or draws the template, and refuses one that cannot be matched. Free its pixels. */
struct error *match_make_template(const struct match_settings *settings,
                                  const struct analysis_input *input, struct image *pattern);

#endif
