/* Which frame dic's subsets come from. Under --pairs first, the pairs are gone through in order
 * after each pass. Where the reference has faded, the last frame that matched it well takes over,
 * and the pairs after that are measured again. That frame is drawn back along its own field, so the
 * subsets stay those of the first frame's points. */
#include <stdlib.h>

#include "analysis/flow/flow.h"

/* A subset has faded once it scores under this share of its first score against the reference, and
 * a pair once this share of its good subsets have. */
#define FADED_SCORE 0.88F
#define FADED_SHARE 0.1

/* Of the subsets that first matched and are still in view. Under the first a pair is partly hidden,
 * unless the third share of the rest have faded; some always do along the edge of what hides it.
 * Under the second it matches nothing. */
#define KEPT_SHARE 0.5
#define MATCHING_SHARE 0.05
#define FADED_REST_SHARE 0.33

/* One faded pair may be a blurred frame. */
enum { STRIKES = 2 };

/* Of a pass after a change of reference. Those after the next change are measured in vain. */
enum { LEAST_PAIRS = 8 };

enum match { MATCHES_WELL, IS_HIDDEN, HAS_FADED, MATCHES_NOTHING };

/* One pair's, as the result has them. */
struct pair_rows {
    const struct flow_plan *plan;
    const struct result_view *result;
    size_t nodes;
    uint16_t *statuses;
    float *scores;
};

static struct error *read_row(const struct pair_rows *rows, int kind, size_t pair)
{
    return rows->result->read(rows->result->context, (size_t)rows->plan->outputs[kind], pair, 1,
                              kind == FLOW_STATUS ? (void *)rows->statuses : rows->scores);
}

/* From the statuses and the scores. The first pair with any match sets the standard. */
static enum match judge_pair(const struct pair_rows *rows, bool is_first)
{
    float *first_scores = rows->plan->first_scores;
    double expected = 0, good = 0, faded = 0;
    for (size_t i = 0; i < rows->nodes; i++) {
        if (is_first)
            first_scores[i] = rows->statuses[i] ? 0 : rows->scores[i];
        expected += first_scores[i] > 0 && !(rows->statuses[i] & (FLAG_OUT_OF_RANGE | FLAG_MASKED));
        good += !rows->statuses[i];
        faded += !rows->statuses[i] && rows->scores[i] < FADED_SCORE * first_scores[i];
    }
    if (good <= MATCHING_SHARE * expected)
        return MATCHES_NOTHING;
    if (good < KEPT_SHARE * expected)
        return faded > FADED_REST_SHARE * good ? HAS_FADED : IS_HIDDEN;
    return faded > FADED_SHARE * good ? HAS_FADED : MATCHES_WELL;
}

/* Returns whether the reference must change. A frame that matches nothing is a stranger, unless it
 * matched the frame before it, and that one belonged. */
static bool note_match(const struct flow_plan *plan, size_t pair, enum match match)
{
    struct series *series = plan->series;
    bool belongs =
        match != MATCHES_NOTHING || (series->last_member == pair && flow_follows_last(plan, pair));
    if (belongs)
        series->last_member = pair + 1;
    if (match == MATCHES_WELL)
        series->last_match = pair + 1;
    series->strikes = match == MATCHES_WELL ? 0 : series->strikes + (belongs && match != IS_HIDDEN);
    return series->last_match > series->reference &&
           series->strikes >= (pair + 1 == plan->pair_count ? 1 : STRIKES);
}

static struct error *go_through(const struct pair_rows *rows, struct item_range pairs)
{
    struct series *series = rows->plan->series;
    for (size_t pair = pairs.first; pair < pairs.first + pairs.count; pair++) {
        struct error *error = read_row(rows, FLOW_STATUS, pair);
        if (!error)
            error = read_row(rows, FLOW_SCORE, pair);
        if (error)
            return error;
        if (note_match(rows->plan, pair,
                       judge_pair(rows, series->last_match == series->reference))) {
            size_t frame = series->last_match, lifetime = frame - series->reference;
            *series = (struct series){
                {frame, LEAST_PAIRS + lifetime + lifetime / 2}, frame, frame, frame};
            return flow_take_origin(rows->plan, rows->result, frame - 1);
        }
    }
    series->next = (struct item_range){pairs.first + pairs.count, 2 * pairs.count};
    return NULL;
}

static struct error *write_references(const struct flow_plan *plan,
                                      const struct result_view *result, struct item_range pairs)
{
    enum { AT_ONCE = 1024 };
    uint64_t frames[AT_ONCE];
    struct error *error = NULL;
    for (size_t done = 0; !error && done < pairs.count; done += AT_ONCE) {
        size_t first = pairs.first + done, count = size_min(AT_ONCE, pairs.count - done);
        for (size_t i = 0; i < count; i++)
            frames[i] = plan->input->first_frame +
                        plan->input->frame_step * (plan->series ? plan->series->reference
                                                                : (first + i) * plan->pairing.step);
        error = result->write(result->context, (size_t)plan->outputs[FLOW_REFERENCE], first, count,
                              frames);
    }
    return error;
}

struct error *flow_follow_references(struct flow_plan *plan, int pass,
                                     const struct result_view *result, bool *again)
{
    struct item_range pairs = has_later_reference(plan, pass)
                                  ? plan->series->next
                                  : (struct item_range){0, plan->pair_count};
    pairs.count = size_min(pairs.count, plan->pair_count - pairs.first);
    struct error *error = write_references(plan, result, pairs);
    if (error || !plan->series)
        return error;
    size_t nodes = shape_volume(last_grid(plan)->nodes);
    struct pair_rows rows = {plan, result, nodes, calloc(nodes, sizeof(uint16_t)),
                             calloc(nodes, sizeof(float))};
    error = rows.statuses && rows.scores ? go_through(&rows, pairs) : error_out_of_memory();
    *again = plan->series->next.first < plan->pair_count;
    free(rows.statuses);
    free(rows.scores);
    return error;
}

struct pass_choice flow_choose_pass(const void *state, int pass)
{
    const struct flow_plan *plan = state;
    if (!has_later_reference(plan, pass))
        return (struct pass_choice){(size_t)int_min(pass, plan->pass_count - 1)};
    const struct series *series = plan->series;
    return (struct pass_choice){(size_t)plan->pass_count - 1, series->next.first,
                                series->next.count, series->reference};
}
