#include "base/to_json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

json_t *text_to_json(const char *text)
{
    if (!text || !*text)
        return json_null();
    unsigned char *utf8 = malloc(2 * strlen(text));
    if (!utf8)
        return NULL;
    size_t size = 0;
    while (*text) {
        int length = utf8_length(text);
        if (length == 0) {
            unsigned char latin1 = (unsigned char)*text++;
            utf8[size++] = 0xC0 | latin1 >> 6;
            utf8[size++] = 0x80 | (latin1 & 0x3F);
        }
        for (; length > 0; length--)
            utf8[size++] = (unsigned char)*text++;
    }
    json_t *string = json_stringn((const char *)utf8, size);
    free(utf8);
    return string;
}

json_t *string_to_json(const char *text)
{
    return text && *text ? text_to_json(text) : json_string("");
}

json_t *size_to_json(size_t size)
{
    return size <= INT64_MAX ? json_integer((json_int_t)size) : json_real((double)size);
}

json_t *whole_to_json(double number)
{
    return fabs(number) < 0x1p63 ? json_integer(llrint(number)) : real_to_json(number);
}

json_t *real_to_json(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *with_element(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *with_member(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

struct error *write_json(FILE *stream, json_t *value, size_t flags, const char *ending)
{
    bool is_written = json_dumpf(value, stream, flags) == 0;
    json_decref(value);
    fputs(ending, stream);
    return is_written || ferror(stream) ? NULL : error_out_of_memory();
}
