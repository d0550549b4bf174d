#include "tools/recall.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "options/config_apply.h"

struct error *recall_request(const struct result_reader *result, struct request *request)
{
    char *text = result_reader_text(result, "config");
    if (!text)
        return error_refused("%s has lost its config attribute", result->name);
    struct config config;
    const struct analysis *analysis = NULL;
    struct error *error = config_parse(&config, result->name, text);
    if (!error)
        error = config_find_analysis(&config, &analysis);
    if (!error)
        error = request_begin(request, analysis);
    if (!error)
        error = config_apply(&config, analysis, &request->options);
    if (!error)
        error = option_set_parse(&request->options);
    if (!error)
        error = option_set_require(&request->options);
    config_release(&config);
    free(text);
    return error;
}

/* The identity has the extents, and the config their letters, which may leave out the first few. */
struct error *recall_input_shape(const struct result_reader *result, const struct request *request,
                                 struct input_shape *shape)
{
    static const char label[] = "the input's shape = ";
    char *identity = result_reader_text(result, "identity");
    const char *cursor = identity ? strstr(identity, label) : NULL,
               *letters = request->run.selection.axes;
    size_t extents[LIMIT_DATASET_AXES] = {0}, rank = 0;
    if (cursor)
        cursor += strlen(label);
    while (cursor && rank < ARRAY_LENGTH(extents) && read_count(&cursor, &extents[rank])) {
        rank++;
        cursor += *cursor == 'x';
    }
    free(identity);
    if (!letters || rank < strlen(letters))
        return error_refused("%s has lost its input's shape", result->name);
    *shape = (struct input_shape){1, {{1, 1, 1}}};
    for (const size_t *extent = extents + rank - strlen(letters); *letters; letters++, extent++) {
        char letter = (char)tolower((unsigned char)*letters);
        if (letter == 't')
            shape->frame_count *= *extent;
        else if (axis_of_letter(letter) < AXIS_COUNT)
            shape->frame.size[axis_of_letter(letter)] = (int)*extent;
    }
    return NULL;
}
