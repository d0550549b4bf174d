/* Jansson values for what Jansson would refuse: any bytes as text, and any number.
 *
 * A value is NULL if memory ran out. Whatever takes one takes its reference too, and passes a NULL
 * on, as json_pack does, so only write_json needs a check. */
#ifndef SLABCORR_BASE_TO_JSON_H
#define SLABCORR_BASE_TO_JSON_H

#include <jansson.h>

#include "base/error.h"

/* Bytes that are not UTF-8 are taken as Latin-1. No text, or an empty one, is null. */
json_t *text_to_json(const char *text);

/* Likewise, but those are "". */
json_t *string_to_json(const char *text);

/* An integer, or from 2^63 the nearest real. */
json_t *size_to_json(size_t size);

/* These give null for a number that is not finite. */
json_t *whole_to_json(double number);
json_t *real_to_json(double number);

json_t *with_element(json_t *array, json_t *value);
json_t *with_member(json_t *object, const char *key, json_t *value);

/* Writes the value as json_dumpf does, and then `ending`. If the stream fails, that is for the
 * caller to report. */
struct error *write_json(FILE *stream, json_t *value, size_t flags, const char *ending);

#endif
