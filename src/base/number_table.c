#include "base/number_table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"

/* Spreadsheets and word processors leave these. */
static void blank_no_break_spaces(char *text)
{
    while ((text = strstr(text, "\xC2\xA0")))
        text[0] = text[1] = ' ';
}

static char *trimmed(char *field)
{
    static const char padding[] = " \t\"'";
    field += strspn(field, padding);
    for (size_t end = strlen(field); end > 0 && strchr(padding, field[end - 1]);)
        field[--end] = '\0';
    return field;
}

/* Empty fields at the end are none. */
static struct error *split_line(char *line, struct name_list *fields)
{
    line += strspn(line, " ");
    const char *separator = strchr(line, ';')                            ? ";"
                            : strchr(line, '\t') && !strstr(line, ",\t") ? "\t "
                            : strchr(line, ',')                          ? ","
                                                                         : " ";
    bool are_runs = strchr(separator, ' ');
    struct error *error = NULL;
    for (char *field = NULL; !error && (field = strsep(&line, separator));) {
        field = trimmed(field);
        for (char *comma = field; (comma = strchr(comma, ','));)
            *comma = '.';
        if (*field || !are_runs)
            error = name_list_take(fields, strdup(field));
    }
    while (fields->count > 0 && !*fields->names[fields->count - 1])
        free(fields->names[--fields->count]);
    return error;
}

static bool is_like_number(const char *field)
{
    if (*field == '#')
        return true;
    field += typeset_dash_length(field);
    field += strspn(field, "+-.");
    return isdigit((unsigned char)*field) || is_word(field, "nan") || is_word(field, "inf");
}

/* A mistyped first row must not pass for a title. */
static bool are_words(const struct name_list *fields)
{
    size_t numbers = 0;
    for (size_t i = 0; i < fields->count; i++)
        numbers += is_like_number(fields->names[i]);
    return 2 * numbers < fields->count;
}

static struct error *add_row(struct number_table *table, const struct name_list *fields)
{
    if (table->rows == 0)
        table->columns = fields->count;
    if (fields->count != table->columns)
        return error_refused("it has %zu field%s, but the first row has %zu", fields->count,
                             fields->count == 1 ? "" : "s", table->columns);
    struct error *error = list_grow(&table->values, table->rows, table->columns * sizeof(double));
    for (size_t i = 0; !error && i < fields->count; i++) {
        double *value = &table->values[table->rows * table->columns + i];
        bool is_text =
            table->rows ? isnan(table->values[i])
                        : table->names.count == fields->count && !is_like_number(fields->names[i]);
        *value = NAN;
        error = is_text ? NULL : read_number(fields->names[i], value);
    }
    table->rows += !error;
    return error;
}

/* A spreadsheet's word for a failed formula is a field. */
static char *find_comment(char *line)
{
    static const char *const failures[] = {"#N/A",  "#VALUE!", "#DIV/0!", "#REF!",
                                           "#NUM!", "#NAME?",  "#NULL!"};
    char *mark = strchr(line, '#');
    for (size_t i = 0; mark && i < ARRAY_LENGTH(failures); i++)
        if (starts_with(mark, failures[i]))
            return NULL;
    return mark;
}

static struct error *take_line(struct number_table *table, char *line)
{
    char *comment = find_comment(line);
    if (comment)
        *comment++ = '\0';
    bool is_heading = comment && table->rows == 0 && !*skip_spaces(line);
    struct name_list fields = {0};
    struct error *error = split_line(is_heading ? comment : line, &fields);
    if (!error && fields.count && table->rows == 0 && (is_heading || are_words(&fields))) {
        for (size_t i = 0; !error && i < fields.count; i++)
            error = name_list_take(&table->words, strdup(fields.names[i]));
        name_list_release(&table->names);
        table->names = fields;
        return error;
    }
    if (!error && fields.count)
        error = add_row(table, &fields);
    name_list_release(&fields);
    return error;
}

struct error *number_table_parse(char *text, struct number_table *table)
{
    blank_no_break_spaces(text);
    size_t number = 1;
    for (char *line = NULL; (line = strsep(&text, "\n")); number++) {
        struct error *error = take_line(table, line);
        if (error)
            return error_add_context(error, "line %zu", number);
    }
    if (table->names.count != table->columns)
        name_list_release(&table->names);
    return table->rows ? NULL : error_refused("it has no row of numbers");
}

void number_table_release(struct number_table *table)
{
    free(table->values);
    name_list_release(&table->names);
    name_list_release(&table->words);
    *table = (struct number_table){0};
}
