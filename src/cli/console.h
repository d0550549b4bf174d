/* Messages and progress on standard error. */
#ifndef SLABCORR_CLI_CONSOLE_H
#define SLABCORR_CLI_CONSOLE_H

#include "engine/job.h"

struct console {
    FILE *stream;
    bool quiet, is_terminal;
    bool line_open; /* a terminal's progress line is showing */
    int pass;
    size_t first_done;
    double pass_began, next_report;
};

void console_start(struct console *console, FILE *stream, bool quiet);
struct observer console_observer(struct console *console);

/* A report at the time `now`, if one is due. */
void console_progress(struct console *console, double now, int pass, size_t done, size_t total);
void console_clear(struct console *console);

/* One line, whatever the text holds. */
void console_say(FILE *stream, const char *text);

#endif
