#include "base/units.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* `factor` leads from a spelling to the unit, and `size` from that to metres or seconds. */
struct unit {
    const char *spellings, *name;
    double factor, size;
};

/* ImageJ escapes what is not ASCII. Inches are only ever a printer's. */
static const struct unit lengths[] = {
    {"|pm|picometer|", "angstrom", 0.01, 1e-10},
    {"|angstrom|Angstrom|A|\xC3\x85|\xE2\x84\xAB|\\u00C5|\\u212B|", "angstrom", 1, 1e-10},
    {"|nm|nanometer|nanometre|", "nm", 1, 1e-9},
    {"|um|\xC2\xB5m|\xCE\xBCm|\xB5m|\\u00B5m|\\u03BCm|micron|microns|micrometer|micrometre|", "um",
     1, 1e-6},
    {"|mm|millimeter|millimetre|", "mm", 1, 1e-3},
    {"|cm|centimeter|", "mm", 10, 1e-3},
    {"|m|meter|metre|", "m", 1, 1},
    {0},
};
static const struct unit times[] = {
    {"|ns|nanosecond|nanoseconds|", "ms", 1e-6, 1e-3},
    {"|us|\xC2\xB5s|\xCE\xBCs|\\u00B5s|\\u03BCs|usec|microsecond|microseconds|", "ms", 1e-3, 1e-3},
    {"|ms|msec|millisecond|milliseconds|", "ms", 1, 1e-3},
    {"|s|sec|second|seconds|", "s", 1, 1},
    {"|min|minute|minutes|", "min", 1, 60},
    {"|h|hr|hour|hours|", "min", 60, 60},
    {0},
};

static const struct unit *find_unit(const struct unit *units, double value, const char *spelling)
{
    /* tifffile escapes once more what a script has escaped for ImageJ. */
    static const char backslash[] = "\\u005C";
    struct short_text word = starts_with(spelling, backslash)
                                 ? format_short("|\\%.32s|", spelling + strlen(backslash))
                                 : format_short("|%.32s|", spelling);
    for (; value >= 1e-20 && value <= 1e20 && units->name; units++)
        if (strstr(units->spellings, word.text))
            return units;
    return NULL;
}

void scale_take_length(struct scale *scale, int axis, double value, const char *unit)
{
    const struct unit *given = find_unit(lengths, value, unit);
    if (given && axis == AXIS_X)
        snprintf(scale->length_unit, sizeof scale->length_unit, "%s", given->name);
    const struct unit *kept = find_unit(lengths, 1, scale->length_unit);
    if (given && kept)
        scale->pixel_size[axis] = strtod(
            format_short("%.15g", value * given->factor * given->size / kept->size).text, NULL);
}

void scale_take_time(struct scale *scale, double value, const char *unit)
{
    const struct unit *given = find_unit(times, value, unit);
    if (!given)
        return;
    scale->time_step = value * given->factor;
    snprintf(scale->time_unit, sizeof scale->time_unit, "%s", given->name);
}

double scale_length_in(const struct scale *scale, int axis, const char *unit)
{
    const struct unit *kept = find_unit(lengths, 1, scale->length_unit);
    return kept ? scale->pixel_size[axis] * kept->size / find_unit(lengths, 1, unit)->size : 0;
}

double scale_seconds(const struct scale *scale)
{
    const struct unit *kept = find_unit(times, 1, scale->time_unit);
    return kept ? scale->time_step * kept->size : 0;
}

double metres_in(const char *unit)
{
    const struct unit *given = find_unit(lengths, 1, unit);
    return given ? given->factor * given->size : 0;
}

double without_float_noise(double value)
{
    return strtod(format_short("%.6g", value).text, NULL);
}
