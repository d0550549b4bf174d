/* Members of a JSON object, on standard output. `before` is what separates one from the last. */
#ifndef SLABCORR_CLI_JSON_H
#define SLABCORR_CLI_JSON_H

/* No text, or an empty one, is null. */
void json_print_text(const char *before, const char *key, const char *text);

/* As a whole number; null if it is not finite. */
void json_print_number(const char *before, const char *key, double number);

#endif
