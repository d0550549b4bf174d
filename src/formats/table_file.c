#include "formats/table_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text_file.h"
#include "formats/signature.h"
#include "io/image_file.h"

static struct error *load_text(const char *path, struct input_log *log, struct number_table *table)
{
    char *text = NULL;
    struct error *error = text_file_load(path, "table", LIMIT_TABLE_BYTES, &text);
    if (!error)
        error = error_add_context(number_table_parse(text, table), "%s", path);
    free(text);
    return error ? error : name_list_take(&log->files, strdup(path));
}

static struct error *load_array(const char *name, struct input_log *log, struct number_table *table)
{
    struct stack stack = {0};
    struct image image = {0};
    struct error *error = source_open(&(struct source_request){name}, log, &stack.source);
    int rank = error ? 0 : stack.source->rank;
    if (rank > 2)
        error =
            error_refused("%s has %d axes, but a table has one or two", stack.source->name, rank);
    if (!error)
        error = stack_select(&stack, &(struct selection){.axes = rank == 1 ? "x" : "yx"});
    if (!error)
        error = image_read_mean(&stack, ANY_VALUE, NULL, &image);
    *table =
        (struct number_table){stack.extents[0], rank == 1 ? 1 : stack.extents[1], image.pixels};
    stack_close(&stack);
    return error;
}

struct error *table_load(const char *name, struct input_log *log, struct number_table *table)
{
    bool is_text = file_exists(name) && !is_folder(name) && kind_by_contents(name) == KIND_OTHER;
    return is_text ? load_text(name, log, table) : load_array(name, log, table);
}
