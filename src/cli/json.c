#include "cli/json.h"

#include <math.h>

#include "base/text.h"

void json_print_text(const char *before, const char *key, const char *text)
{
    printf("%s\"%s\": ", before, key);
    if (text && *text)
        json_write_string(stdout, text);
    else
        fputs("null", stdout);
}

void json_print_number(const char *before, const char *key, double number)
{
    printf("%s\"%s\": ", before, key);
    if (isfinite(number))
        printf("%.0f", number);
    else
        fputs("null", stdout);
}
