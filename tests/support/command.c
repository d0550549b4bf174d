#include "support/command.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "device/device.h"

char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    struct stat status;
    expect(file && fstat(fileno(file), &status) == 0, "cannot open %s", path);
    char *bytes = test_memory((size_t)status.st_size, 1);
    size_t count = fread(bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    if (size)
        *size = count;
    return bytes;
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    expect(file, "cannot create %s", path);
    size_t written = fwrite(bytes, 1, size, file);
    expect(fclose(file) == 0 && written == size, "cannot write %s", path);
}

void write_text_file(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

static struct outcome run_line(const char *line)
{
    char *script = test_text("exec </dev/null >.stdout 2>.stderr\n"
                             "export SLABCORR=\"${SLABCORR:-$(command -v slabcorr)}\"\n"
                             "slabcorr() { \"$SLABCORR\" \"$@\"; }\n%s",
                             line);
    char *const words[] = {"sh", "-c", script, NULL};
    pid_t child = 0;
    int status = 0;
    expect(posix_spawnp(&child, words[0], NULL, NULL, words, environ) == 0, "cannot run sh");
    expect(waitpid(child, &status, 0) == child, "cannot wait for sh");
    return (struct outcome){
        WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status),
        read_file(".stdout", NULL),
        read_file(".stderr", NULL),
    };
}

#define FORMAT_ARGUMENTS(text, format)                                                             \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const char *(text) = test_text_from(format, arguments);                                        \
    va_end(arguments)

struct outcome shell(const char *format, ...)
{
    FORMAT_ARGUMENTS(line, format);
    return run_line(line);
}

struct outcome slabcorr(const char *format, ...)
{
    FORMAT_ARGUMENTS(line, format);
    const char *devices = device_under_test() == DEVICE_CPU ? "--devices cpu" : "--devices 0";
    return shell("slabcorr %s %s", line, strstr(line, "--devices") ? "" : devices);
}

struct outcome slabcorr_succeeds(const char *format, ...)
{
    FORMAT_ARGUMENTS(line, format);
    struct outcome outcome = slabcorr("%s -o out.h5 --overwrite", line);
    expect(outcome.status == 0, "%s: status %d: %s", line, outcome.status, outcome.err);
    return outcome;
}

void slabcorr_stops(int status, const char *cause, const char *format, ...)
{
    FORMAT_ARGUMENTS(line, format);
    struct outcome outcome = slabcorr("%s -o refused.h5", line);
    expect(outcome.status == status, "%s: status %d: %s", line, outcome.status, outcome.err);
    expect_part(outcome.err, cause);
    const char *line_end = strchr(outcome.err, '\n');
    expect(line_end && !line_end[1], "%s: not one line: %s", line, outcome.err);
    expect(!file_exists("refused.h5") && !file_exists("refused.h5.partial"), "%s left output",
           line);
}

struct outcome succeeded(struct outcome outcome)
{
    expect(outcome.status == 0, "status %d: %s", outcome.status, outcome.err);
    return outcome;
}

void expect_outcome_at(const char *file, int line, struct outcome outcome, int status,
                       const char *part)
{
    if (outcome.status != status)
        fail_at(file, line, "status %d, not %d: %s", outcome.status, status, outcome.err);
    expect_part_at(file, line, outcome.err, part);
}

void expect_no_leftovers(void)
{
    assert_string_equal(shell("ls | grep -e partial -e undo -e lock").out, "");
}

size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

double json_number(const char *json, const char *key, int occurrence)
{
    const char *marker = test_text("\"%s\":", key);
    for (int i = 0; i <= occurrence; i++) {
        expect_part(json, marker);
        json = strstr(json, marker) + strlen(marker);
    }
    char *end = NULL;
    double number = strtod(json, &end);
    expect(end > json, "%s is no number", key);
    return number;
}
