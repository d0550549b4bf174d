/* Building text for people, and quoting it for other programs. */
#ifndef SLABCORR_BASE_TEXT_H
#define SLABCORR_BASE_TEXT_H

#include <stdio.h>

#include "base/shape.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

/* Returned by value, so that a call can stand in an argument list as `format_...().text`. */
struct short_text {
    char text[192];
};

struct short_text format_short(const char *format, ...) PRINTF_LIKE(1, 2); /* cut to fit */
struct short_text format_bytes(size_t bytes);
struct short_text format_duration(double seconds);
struct short_text format_rate(double per_second);
struct short_text format_extents(const size_t *extents, int count);
struct short_text format_shape(struct shape shape, int axis_count);

/* Short where that loses nothing, so that no two numbers have one text. */
struct short_text format_exactly(double number);

/* With two significant digits or more, and never as 100% or 0% unless it is. */
struct short_text format_percent(size_t part, size_t whole);

/* A string to free, or NULL if memory ran out. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* Bytes in the UTF-8 character at `text`; 0 if it is malformed. */
int utf8_length(const char *text);

bool is_utf8(const char *text);

/* As utf8_length, and 0 for the control characters and noncharacters that XML and Cairo reject. */
int displayable_length(const char *text);

/* Bytes in the dash or minus sign that a word processor made of a hyphen; 0 if there is none. */
size_t typeset_dash_length(const char *text);

/* For an element or an attribute in double quotes. What XML cannot hold is replaced. */
void xml_write_text(FILE *stream, const char *text);

/* In quotes, if a shell would need them. */
void shell_write_word(FILE *stream, const char *word);

/* Writes text from a user's file on one line, with control characters escaped. */
void text_write_printable(FILE *stream, const char *text);

/* Edits that turn one word into the other, without regard to letter case. */
size_t edit_distance(const char *a, const char *b);

/* As strcmp, but runs of digits compare as numbers: frame_2 comes before frame_10. And a name comes
 * before itself with something added to its stem. */
int natural_compare(const char *a, const char *b);

/* Whether two names first differ in a number that has a decimal point or a sign, which that order
 * does not know. */
bool differ_in_fraction_or_sign(const char *a, const char *b);

bool starts_with(const char *text, const char *prefix);

#endif
