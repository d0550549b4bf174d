#include "cli/console.h"

#include <unistd.h>

#include "base/host.h"

/* A terminal's line is redrawn. A log gets plain lines, ever more rarely. */
#define TERMINAL_INTERVAL 0.2
#define FIRST_LOG_INTERVAL 2.0
#define LONGEST_LOG_INTERVAL 60.0

void console_start(struct console *console, FILE *stream, bool quiet)
{
    *console = (struct console){stream, quiet, isatty(fileno(stream)), .pass = -1};
}

void console_clear(struct console *console)
{
    if (console->line_open)
        fputs("\r\033[K", console->stream);
    console->line_open = false;
}

void console_say(FILE *stream, const char *text)
{
    fputs("slabcorr: ", stream);
    text_write_printable(stream, text);
    fputc('\n', stream);
}

void console_progress(struct console *console, double now, int pass, size_t done, size_t total)
{
    bool starts_pass = pass != console->pass;
    if (starts_pass) {
        console->pass = pass;
        console->pass_began = now;
        console->first_done = done;
    }
    if (console->quiet || (!starts_pass && now < console->next_report) || done == total)
        return;
    double elapsed = now - console->pass_began;
    double log_interval = fmin(fmax(elapsed, FIRST_LOG_INTERVAL), LONGEST_LOG_INTERVAL);
    console->next_report = now + (console->is_terminal ? TERMINAL_INTERVAL : log_interval);
    if (done == console->first_done)
        return;

    double rate = (double)(done - console->first_done) / elapsed;
    console_clear(console);
    if (pass > 0)
        fprintf(console->stream, "pass %d: ", pass + 1);
    fprintf(console->stream, "%zu of %zu (%.0f%%), %s a second, %s left%s", done, total,
            floor(100 * (double)done / (double)total), format_rate(rate).text,
            format_duration((double)(total - done) / rate).text, console->is_terminal ? "" : "\n");
    console->line_open = console->is_terminal;
    fflush(console->stream);
}

static void observe_progress(void *console, int pass, size_t done, size_t total)
{
    console_progress(console, host_seconds(), pass, done, total);
}

static void observe_notice(void *context, enum notice_kind kind, const char *text)
{
    struct console *console = context;
    if (console->quiet && kind == NOTICE_INFORMATION)
        return;
    console_clear(console);
    console_say(console->stream, text);
}

struct observer console_observer(struct console *console)
{
    return (struct observer){observe_notice, observe_progress, .context = console};
}
