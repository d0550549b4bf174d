#include "analysis/common/measure.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* strtod would take the 0x of 0x5 for hexadecimal, and inf for a number. */
static bool read_positive(const char **cursor, double *value)
{
    char *end = NULL;
    if (!isdigit((unsigned char)**cursor) && **cursor != '.')
        return false;
    *value = after_word(*cursor, "0x") ? 0 : strtod(*cursor, &end);
    *cursor = end ? end : *cursor;
    return *value >= 1e-30 && *value <= 1e30;
}

struct error *parse_measure(const struct option_spec *option, const char *text, void *destination)
{
    struct measure_choice *choice = destination;
    *choice = (struct measure_choice){.is_auto = is_word(text, "auto")};
    if (choice->is_auto || is_word(text, "none"))
        return NULL;
    const char *cursor = text;
    bool is_sound = true;
    do {
        is_sound = (size_t)choice->count < option->most &&
                   read_positive(&cursor, &choice->values[choice->count]);
        choice->count += is_sound;
    } while (is_sound && take_separator(&cursor, 'x'));
    choice->unit = cursor + strspn(cursor, " ");
    if (is_sound && *choice->unit == ',')
        return error_refused("'%s' has a comma; write a decimal point", text);
    for (cursor = choice->unit; is_sound && *cursor; cursor += utf8_length(cursor))
        is_sound = utf8_length(cursor) > 1 || isalpha((unsigned char)*cursor);
    return is_sound ? NULL
                    : error_refused("'%s' is not a number above 0, with or without a unit", text);
}

/* Case counts only where it must: mHz is not MHz. */
struct error *measure_take_rate(struct measure_choice *step)
{
    static const struct {
        const char *unit;
        double hertz;
    } rates[] = {{"hz", 1},     {"hertz", 1}, {"fps", 1},   {"khz", 1e3},
                 {"kfps", 1e3}, {"mhz", 1e6}, {"mfps", 1e6}};
    if (!step->count)
        return NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(rates); i++) {
        if (!is_word(step->unit, rates[i].unit))
            continue;
        step->values[0] = 1 / (step->values[0] * (step->unit[0] == 'm' ? 1e-3 : rates[i].hertz));
        step->unit = "s";
        return NULL;
    }
    if (strcasestr(step->unit, "hz") || strcasestr(step->unit, "fps"))
        return error_refused("--time-step: give a rate in Hz, kHz, MHz or fps, not %s", step->unit);
    return NULL;
}

struct short_text format_measure(const struct measure_choice *measure)
{
    struct short_text text = {"none"};
    for (int i = 0; i < measure->count; i++)
        text = format_short("%.80s%s%.32s%.16s", i ? text.text : "", i ? "x" : "",
                            format_exactly(measure->values[i]).text,
                            i + 1 == measure->count ? measure->unit : "");
    return text;
}
