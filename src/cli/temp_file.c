#include "cli/temp_file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static const int signals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGPIPE,
                              SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
static struct sigaction inherited[ARRAY_LENGTH(signals)];
static const struct temp_file *_Atomic newest;

static void abandon(int signal)
{
    for (const struct temp_file *temp_file = newest; temp_file; temp_file = temp_file->older)
        unlink(temp_file->temporary);
    _exit(STATUS_SIGNAL_BASE + signal);
}

static struct error *refuse_existing(const char *path)
{
    return error_refused("%s exists; --overwrite replaces it", path);
}

struct error *temp_file_begin(struct temp_file *temp_file, const char *path, bool may_replace)
{
    *temp_file = (struct temp_file){.may_replace = may_replace};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return error_refused("%s is %s; -o needs the name of a file", path,
                             S_ISDIR(status.st_mode) ? "a folder" : "a device or pipe");
    if (exists && !may_replace)
        return refuse_existing(path);
    if (!file_is_writable(path))
        return error_as_refusal(error_from_errno("cannot write %s", path));
    temp_file->path = exists ? realpath(path, NULL) : strdup(path);
    if (temp_file->path)
        temp_file->temporary = text_format("%s.%ld.partial", temp_file->path, (long)getpid());
    if (!temp_file->temporary)
        return error_out_of_memory();
    temp_file->older = newest;
    newest = temp_file;
    struct sigaction action = {.sa_handler = abandon};
    for (size_t i = 0; !temp_file->older && i < ARRAY_LENGTH(signals); i++)
        if (sigaction(signals[i], NULL, &inherited[i]) == 0 && inherited[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    return NULL;
}

struct error *temp_file_check_room(const struct temp_file *temp_file, size_t bytes)
{
    size_t room = free_bytes_beside(temp_file->path);
    if (bytes <= room)
        return NULL;
    return error_refused("%s needs %s, but its disk has only %s free", temp_file->path,
                         format_bytes(bytes).text, format_bytes(room).text);
}

struct error *temp_file_open_stream(const struct temp_file *temp_file, FILE **stream)
{
    *stream = fopen(temp_file->temporary, "wxe");
    return *stream ? NULL : error_from_errno("cannot write %s", temp_file->path);
}

struct error *temp_file_close_stream(const struct temp_file *temp_file, FILE *stream)
{
    return !stream || stream_close(stream) ? NULL
                                           : error_from_errno("cannot write %s", temp_file->path);
}

static struct error *give_name(const struct temp_file *temp_file)
{
    int descriptor = open(temp_file->temporary, O_WRONLY | O_CLOEXEC);
    struct error *error = NULL;
    if (descriptor < 0 || fsync(descriptor) != 0)
        error = error_from_errno("cannot write %s", temp_file->path);
    if (descriptor >= 0)
        close(descriptor);
    /* Unlike a rename, a link never replaces a file that appeared meanwhile. */
    if (error || (!temp_file->may_replace && link(temp_file->temporary, temp_file->path) == 0))
        return error;
    if (!temp_file->may_replace && file_exists(temp_file->path))
        return refuse_existing(temp_file->path);
    if (rename(temp_file->temporary, temp_file->path) != 0)
        return error_from_errno("cannot write %s", temp_file->path);
    return NULL;
}

struct error *temp_file_finish(struct temp_file *temp_file, struct error *error)
{
    if (temp_file->temporary) {
        error = error ? error : give_name(temp_file);
        unlink(temp_file->temporary);
        newest = temp_file->older;
        for (size_t i = 0; !temp_file->older && i < ARRAY_LENGTH(signals); i++)
            sigaction(signals[i], &inherited[i], NULL);
    }
    free(temp_file->temporary);
    free(temp_file->path);
    *temp_file = (struct temp_file){0};
    return error;
}
