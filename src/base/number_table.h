/* Rows of numbers, as a script, a spreadsheet or a person writes them. */
#ifndef SLABCORR_BASE_NUMBER_TABLE_H
#define SLABCORR_BASE_NUMBER_TABLE_H

#include "base/list.h"

/* It starts zeroed. Release it after an error too. */
struct number_table {
    size_t rows, columns;
    double *values;
    struct name_list names; /* of the columns, or none */
    struct name_list words; /* of all the lines before the first row */
};

/* Fields are parted by semicolons, tabs, commas or spaces. Beside the first two, a comma is a
 * decimal one. A # starts a comment. Lines of words may come first. The last of those and the
 * comments there names the columns, if it has a word for each. A named column that starts with text
 * is all NaN. It writes over the text. */
struct error *number_table_parse(char *text, struct number_table *table);
void number_table_release(struct number_table *table);

#endif
