#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char digits[] = "0123456789";

PRINTF_LIKE(2, 3) static void append(struct short_text *to, const char *format, ...)
{
    size_t used = strlen(to->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
    va_end(arguments);
}

struct short_text format_short(const char *format, ...)
{
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct short_text format_bytes(size_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct short_text result = {""};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    append(&result, "%s%.*f %s", bytes == SIZE_MAX ? "over " : "", unit && value < 100, value,
           bytes == 1 ? "byte" : units[unit]);
    return result;
}

struct short_text format_duration(double seconds)
{
    struct short_text result = {""};
    long whole = (long)(seconds + 0.5);
    if (whole < 60)
        append(&result, "%.*f s", seconds < 10 ? 2 : 0, seconds);
    else if (whole < 3600)
        append(&result, "%ld min %02ld s", whole / 60, whole % 60);
    else
        append(&result, "%ld h %02ld min", whole / 3600, whole / 60 % 60);
    return result;
}

struct short_text format_rate(double per_second)
{
    struct short_text result = {""};
    append(&result, per_second < 100 ? "%.3g" : "%.0f", per_second);
    return result;
}

struct short_text format_extents(const size_t *extents, int count)
{
    struct short_text result = {""};
    for (int axis = 0; axis < count; axis++)
        append(&result, "%s%zu", axis ? "x" : "", extents[axis]);
    return result;
}

struct short_text format_shape(struct shape shape, int axis_count)
{
    size_t extents[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        extents[axis] = (size_t)shape.size[axis];
    return format_extents(extents + AXIS_COUNT - axis_count, axis_count);
}

struct short_text format_exactly(double number)
{
    struct short_text text = format_short("%.15g", number);
    return strtod(text.text, NULL) == number ? text : format_short("%.17g", number);
}

struct short_text format_percent(size_t part, size_t whole)
{
    double percent = 100 * (double)part / (double)whole;
    if (percent >= 9.95)
        return format_short("%.0f%%", part < whole ? fmin(percent, 99) : percent);
    return format_short("%.*f%%", part ? 1 - (int)floor(log10(percent)) : 0, percent);
}

char *text_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

int utf8_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4)
        return 0;
    int length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    unsigned code = bytes[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    static const unsigned shortest[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = code >= 0xD800 && code < 0xE000;
    return code < shortest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

bool is_utf8(const char *text)
{
    while (*text && utf8_length(text))
        text += utf8_length(text);
    return !*text;
}

int displayable_length(const char *text)
{
    int length = utf8_length(text);
    uint32_t code = (unsigned char)text[0] & (length == 1 ? 0x7FU : 0x7FU >> length);
    for (int i = 1; i < length; i++)
        code = code << 6 | ((unsigned char)text[i] & 0x3FU);
    bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    bool is_noncharacter = (code & 0xFFFE) == 0xFFFE || (code >= 0xFDD0 && code <= 0xFDEF);
    return is_control || is_noncharacter ? 0 : length;
}

size_t typeset_dash_length(const char *text)
{
    static const char *const dashes[] = {"\xE2\x80\x90", "\xE2\x80\x91", "\xE2\x80\x93",
                                         "\xE2\x80\x94", "\xE2\x88\x92"};
    for (size_t i = 0; i < ARRAY_LENGTH(dashes); i++)
        if (starts_with(text, dashes[i]))
            return strlen(dashes[i]);
    return 0;
}

void xml_write_text(FILE *stream, const char *text)
{
    static const char markup[] = "&<>\"";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;"};
    while (*text) {
        int length = displayable_length(text);
        const char *special = strchr(markup, *text);
        if (special)
            fputs(entities[special - markup], stream);
        else if (length)
            fwrite(text, 1, (size_t)length, stream);
        else
            fputs(REPLACEMENT_CHARACTER, stream);
        text += int_max(utf8_length(text), 1);
    }
}

void shell_write_word(FILE *stream, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
    if (*word && !word[strspn(word, plain)]) {
        fputs(word, stream);
        return;
    }
    fputc('\'', stream);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\''", stream);
        else
            fputc(*word, stream);
    }
    fputc('\'', stream);
}

void text_write_printable(FILE *stream, const char *text)
{
    for (; *text; text++) {
        if (iscntrl((unsigned char)*text))
            fprintf(stream, "\\x%02x", (unsigned)*text);
        else
            fputc(*text, stream);
    }
}

size_t edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 64 };
    size_t length_a = strnlen(a, LONGEST);
    size_t length_b = strnlen(b, LONGEST);
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= length_b; j++)
        row[j] = j;
    for (size_t i = 1; i <= length_a; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= length_b; j++) {
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            size_t best = size_min(diagonal + differ, size_min(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length_b];
}

/* The dot of a suffix ranks just above a name's end, so that run.tif comes before run-2.tif. */
static int rank_of(const char *text)
{
    return text[0] == '.' && isalpha((unsigned char)text[1]) ? 1 : 2 * (unsigned char)text[0];
}

int natural_compare(const char *a, const char *b)
{
    const char *left = a;
    const char *right = b;
    while (*left && *right) {
        if (isdigit((unsigned char)*left) && isdigit((unsigned char)*right)) {
            left += strspn(left, "0");
            right += strspn(right, "0");
            size_t left_digits = strspn(left, digits);
            size_t right_digits = strspn(right, digits);
            if (left_digits != right_digits)
                return left_digits < right_digits ? -1 : 1;
            int order = strncmp(left, right, left_digits);
            if (order)
                return order;
            left += left_digits;
            right += right_digits;
        } else if (rank_of(left) == rank_of(right)) {
            left++;
            right++;
        } else {
            break;
        }
    }
    int order = rank_of(left) - rank_of(right);
    return order ? order : strcmp(a, b);
}

static bool is_point(const char *text, const char *at)
{
    return at > text && (*at == '.' || *at == ',') && isdigit((unsigned char)at[-1]) &&
           isdigit((unsigned char)at[1]);
}

static bool is_sign(const char *at)
{
    return (*at == '-' || *at == '+') && isdigit((unsigned char)at[1]);
}

static bool has_fraction_or_sign_at(const char *text, size_t index)
{
    const char *start = text + index, *end = start + strspn(start, digits);
    while (start > text && isdigit((unsigned char)start[-1]))
        start--;
    return is_point(text, end) || is_sign(text + index) ||
           (start > text && (is_point(text, start - 1) || is_sign(start - 1)));
}

bool differ_in_fraction_or_sign(const char *a, const char *b)
{
    size_t index = 0;
    while (a[index] && a[index] == b[index])
        index++;
    return has_fraction_or_sign_at(a, index) || has_fraction_or_sign_at(b, index);
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}
