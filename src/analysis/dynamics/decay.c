/* Weighted least squares. The lags are correlated, so the errors come from how each part's scatter
 * moves the fit, and not from its residuals. */
#include "analysis/dynamics/decay.h"

#include "base/size.h"
#include "base/status.h"
#include "common/cholesky.h"

enum { BASELINE, AMPLITUDE, LOG_RATE, EXPONENT, UNKNOWNS, PACKED = UNKNOWNS * (UNKNOWNS + 1) / 2 };
enum { MOST_ROUNDS = 60 };

/* The fall over the lags, in its errors. Of curves that are noise, about one in 10^4 has as much.
 */
#define LEAST_FALL 5.0

#define MOST_RELATIVE_ERROR 0.5
#define LEAST_EXPONENT 0.1
#define MOST_EXPONENT 4.0

struct fitting {
    const struct decay_curve *curve;
    int unknowns;
    double origin, unit; /* the values are fitted as (value - origin) / unit */
    double weights[MOST_POINTS], values[MOST_POINTS];
};

struct decay decay_flagged(uint16_t status)
{
    return (struct decay){{NAN, NAN, NAN, NAN, NAN}, status};
}

double decay_at(const double *values, bool rises, double time)
{
    double field = exp(-pow(values[DECAY_RATE] * time, values[DECAY_EXPONENT]));
    return values[DECAY_BASELINE] + values[DECAY_AMPLITUDE] * (rises ? 1 - field : field * field);
}

static double model_at(const struct fitting *fit, const double *at, double rate, double time,
                       double *slopes)
{
    bool rises = fit->curve->rises, is_stretched = fit->unknowns > EXPONENT;
    double power = (rises ? 1 : 2) * (is_stretched ? pow(rate * time, at[EXPONENT]) : rate * time);
    double left = power < 50 ? exp(-power) : 0,
           fall = (rises ? 1 : -1) * at[AMPLITUDE] * left * fmin(power, 50);
    slopes[BASELINE] = 1;
    slopes[AMPLITUDE] = rises ? 1 - left : left;
    slopes[LOG_RATE] = fall * at[EXPONENT];
    slopes[EXPONENT] = is_stretched ? fall * log(rate * time) : 0;
    return at[BASELINE] + at[AMPLITUDE] * slopes[AMPLITUDE];
}

struct normal_equations {
    double matrix[PACKED], sides[UNKNOWNS], misfit;
};

static struct normal_equations equations_at(const struct fitting *fit, const double *at,
                                            int unknowns)
{
    struct normal_equations own = {0};
    double rate = exp(at[LOG_RATE]), slopes[UNKNOWNS];
    for (size_t point = 0; point < fit->curve->count; point++) {
        double rest =
            fit->values[point] - model_at(fit, at, rate, fit->curve->points[point].time, slopes);
        own.misfit += fit->weights[point] * rest * rest;
        for (int i = 0; i < unknowns; i++) {
            own.sides[i] += fit->weights[point] * slopes[i] * rest;
            for (int j = 0; j <= i; j++)
                own.matrix[PRODUCT_INDEX(i, j)] += fit->weights[point] * slopes[i] * slopes[j];
        }
    }
    return own;
}

/* Gives the step in place of the sides. */
static bool solve(struct normal_equations *own, int unknowns, double damping)
{
    for (int i = 0; i < unknowns; i++)
        own->matrix[PRODUCT_INDEX(i, i)] *= 1 + damping;
    if (!cholesky_factor(own->matrix, 0, unknowns, 1e-13))
        return false;
    cholesky_solve(own->matrix, 0, unknowns, own->sides);
    return true;
}

static double variance_of(const double *scatter)
{
    double sum = 0;
    for (int part = 0; part < MOST_PARTS; part++)
        sum += scatter[part] * scatter[part];
    return sum;
}

/* A variance from so few parts is noisy, so each is shared with its neighbours. Returns false if
 * the curve is flat to rounding. */
static bool weigh(struct fitting *fit)
{
    const struct decay_curve *curve = fit->curve;
    double low = INFINITY, high = -INFINITY, variances[MOST_POINTS];
    for (size_t i = 0; i < curve->count; i++) {
        low = fmin(low, curve->points[i].value);
        high = fmax(high, curve->points[i].value);
        variances[i] = variance_of(curve->points[i].scatter);
    }
    fit->origin = low;
    fit->unit = high - low;
    for (size_t i = 0; i < curve->count; i++) {
        size_t first = i - size_min(i, 2), end = size_min(i + 3, curve->count);
        double sum = 0;
        for (size_t j = first; j < end; j++)
            sum += variances[j] / fit->unit / fit->unit;
        fit->weights[i] = 1 / fmax(sum / (double)(end - first), 1e-12);
        fit->values[i] = (curve->points[i].value - low) / fit->unit;
    }
    return fit->unit > 1e-9 * fmax(fabs(low), fabs(high));
}

/* The best of some rates, each with its baseline and amplitude. */
static bool find_start(const struct fitting *fit, double *best)
{
    const struct decay_curve *curve = fit->curve;
    double fastest = log(2 / curve->points[0].time),
           span = fastest - log(0.05 / curve->points[curve->count - 1].time);
    double least = INFINITY;
    for (int i = 0; i <= (int)(span / 0.7); i++) {
        double at[UNKNOWNS] = {0, 0, fastest - 0.7 * i, 1};
        struct normal_equations own = equations_at(fit, at, LOG_RATE), solved = own;
        if (!solve(&solved, LOG_RATE, 0))
            continue;
        double misfit =
            own.misfit - own.sides[0] * solved.sides[0] - own.sides[1] * solved.sides[1];
        if (misfit >= least)
            continue;
        least = misfit;
        for (int k = 0; k < UNKNOWNS; k++)
            best[k] = at[k] + solved.sides[k];
    }
    return least < INFINITY;
}

/* After Levenberg and Marquardt. */
static bool descend(const struct fitting *fit, double *at)
{
    struct normal_equations own = equations_at(fit, at, fit->unknowns);
    double damping = 1e-4;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        struct normal_equations solved = own;
        if (!solve(&solved, fit->unknowns, damping))
            return false;
        double next[UNKNOWNS], largest = 0;
        for (int i = 0; i < UNKNOWNS; i++) {
            next[i] = at[i] + solved.sides[i];
            largest = fmax(largest, fabs(solved.sides[i]));
        }
        if (largest < 1e-7)
            return true;
        struct normal_equations tried = equations_at(fit, next, fit->unknowns);
        bool is_better = tried.misfit <= own.misfit && next[EXPONENT] >= LEAST_EXPONENT &&
                         next[EXPONENT] <= MOST_EXPONENT;
        damping = is_better ? damping / 10 : fmax(damping, 1e-4) * 10;
        own = is_better ? tried : own;
        for (int i = 0; is_better && i < UNKNOWNS; i++)
            at[i] = next[i];
    }
    return false;
}

/* Of the sum of the unknowns, each times its factor. */
static double error_of(const struct fitting *fit, const double *at, const double *factors)
{
    struct normal_equations own = equations_at(fit, at, fit->unknowns);
    for (int i = 0; i < UNKNOWNS; i++)
        own.sides[i] = factors[i];
    if (!solve(&own, fit->unknowns, 0))
        return INFINITY;
    double scatter[MOST_PARTS] = {0}, slopes[UNKNOWNS];
    for (size_t i = 0; i < fit->curve->count; i++) {
        const struct decay_point *point = &fit->curve->points[i];
        double pull = 0;
        model_at(fit, at, exp(at[LOG_RATE]), point->time, slopes);
        for (int k = 0; k < fit->unknowns; k++)
            pull += fit->weights[i] * slopes[k] * own.sides[k];
        for (int part = 0; part < MOST_PARTS; part++)
            scatter[part] += pull * point->scatter[part] / fit->unit;
    }
    return sqrt(variance_of(scatter));
}

/* From a point to the last, in the direction of a decay. */
static bool falls(const struct fitting *fit, const double *at, size_t from)
{
    const struct decay_curve *curve = fit->curve;
    double first[UNKNOWNS], last[UNKNOWNS], rate = exp(at[LOG_RATE]);
    double fall = model_at(fit, at, rate, curve->points[from].time, first) -
                  model_at(fit, at, rate, curve->points[curve->count - 1].time, last);
    for (int i = 0; i < UNKNOWNS; i++)
        first[i] -= last[i];
    return at[AMPLITUDE] > 0 && fabs(fall) > LEAST_FALL * error_of(fit, at, first);
}

struct decay decay_fit(const struct decay_curve *curve)
{
    struct fitting fit = {curve, EXPONENT};
    double at[UNKNOWNS] = {0};
    if (curve->count <= (size_t)EXPONENT + curve->is_stretched || !weigh(&fit) ||
        !find_start(&fit, at))
        return decay_flagged(FLAG_WEAK);
    fit.unknowns = LOG_RATE;
    if (!falls(&fit, at, 0))
        return decay_flagged(FLAG_WEAK);
    fit.unknowns = EXPONENT + curve->is_stretched;
    bool has_converged = descend(&fit, at);
    double rate = exp(at[LOG_RATE]), error = error_of(&fit, at, (double[UNKNOWNS]){[LOG_RATE] = 1});
    /* The lags must see a tenth of the decay, and start before its last hundredth. */
    const double shape[DECAY_VALUES] = {rate, 0, 1, 0, at[EXPONENT]};
    double first = fabs(decay_at(shape, curve->rises, curve->points[0].time) - curve->rises);
    double last =
        fabs(decay_at(shape, curve->rises, curve->points[curve->count - 1].time) - curve->rises);
    if (!(first > 0.01 && last < 0.9 && error < MOST_RELATIVE_ERROR))
        return decay_flagged(FLAG_OUT_OF_RANGE);
    if (!has_converged || !falls(&fit, at, 0))
        return decay_flagged(has_converged ? FLAG_WEAK : FLAG_UNCONVERGED);
    /* Each unknown but the baseline needs a lag of its own that stands out. Otherwise noise passes
     * for a slower decay, with a small error. */
    if (!falls(&fit, at, 1 + curve->is_stretched))
        return decay_flagged(FLAG_OUT_OF_RANGE);
    return (struct decay){{rate, rate * error, at[AMPLITUDE] * fit.unit,
                           fit.origin + at[BASELINE] * fit.unit, at[EXPONENT]}};
}
