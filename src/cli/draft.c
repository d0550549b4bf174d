#include "cli/draft.h"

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
static const struct draft *_Atomic newest;

static void abandon(int signal)
{
    for (const struct draft *draft = newest; draft; draft = draft->older)
        unlink(draft->temporary);
    _exit(STATUS_SIGNAL_BASE + signal);
}

static struct error *refuse_existing(const char *path)
{
    return error_refused("%s exists; --overwrite replaces it", path);
}

struct error *draft_begin(struct draft *draft, const char *path, bool may_replace)
{
    *draft = (struct draft){.may_replace = may_replace};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return error_refused("%s is %s; -o needs the name of a file", path,
                             S_ISDIR(status.st_mode) ? "a folder" : "a device or pipe");
    if (exists && !may_replace)
        return refuse_existing(path);
    if (!file_is_writable(path))
        return error_as_refusal(error_from_errno("cannot write %s", path));
    draft->path = exists ? realpath(path, NULL) : strdup(path);
    if (draft->path)
        draft->temporary = text_format("%s.%ld.partial", draft->path, (long)getpid());
    if (!draft->temporary)
        return error_out_of_memory();
    draft->older = newest;
    newest = draft;
    struct sigaction action = {.sa_handler = abandon};
    for (size_t i = 0; !draft->older && i < ARRAY_LENGTH(signals); i++)
        if (sigaction(signals[i], NULL, &inherited[i]) == 0 && inherited[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    return NULL;
}

struct error *draft_check_room(const struct draft *draft, size_t bytes)
{
    size_t room = free_bytes_beside(draft->path);
    if (bytes <= room)
        return NULL;
    return error_refused("%s needs %s, but its disk has only %s free", draft->path,
                         format_bytes(bytes).text, format_bytes(room).text);
}

struct error *draft_open_stream(const struct draft *draft, FILE **stream)
{
    *stream = fopen(draft->temporary, "wxe");
    return *stream ? NULL : error_from_errno("cannot write %s", draft->path);
}

struct error *draft_close_stream(const struct draft *draft, FILE *stream)
{
    return !stream || stream_close(stream) ? NULL
                                           : error_from_errno("cannot write %s", draft->path);
}

static struct error *give_name(const struct draft *draft)
{
    int descriptor = open(draft->temporary, O_WRONLY | O_CLOEXEC);
    struct error *error = NULL;
    if (descriptor < 0 || fsync(descriptor) != 0)
        error = error_from_errno("cannot write %s", draft->path);
    if (descriptor >= 0)
        close(descriptor);
    /* Unlike a rename, a link never replaces a file that appeared meanwhile. */
    if (error || (!draft->may_replace && link(draft->temporary, draft->path) == 0))
        return error;
    if (!draft->may_replace && file_exists(draft->path))
        return refuse_existing(draft->path);
    if (rename(draft->temporary, draft->path) != 0)
        return error_from_errno("cannot write %s", draft->path);
    return NULL;
}

struct error *draft_finish(struct draft *draft, struct error *error)
{
    if (draft->temporary) {
        error = error ? error : give_name(draft);
        unlink(draft->temporary);
        newest = draft->older;
        for (size_t i = 0; !draft->older && i < ARRAY_LENGTH(signals); i++)
            sigaction(signals[i], &inherited[i], NULL);
    }
    free(draft->temporary);
    free(draft->path);
    *draft = (struct draft){0};
    return error;
}
