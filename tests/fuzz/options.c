/* The input is a command line from the analysis's name on, with a 0 between its words. */
#include "fuzz.h"
#include "repeat.h"

enum { MAX_WORDS = 64 };

/* The config is the one file that reading a request opens. */
static bool names_config_elsewhere(const struct analysis *analysis, struct arguments arguments)
{
    struct request request = {0};
    require_success(request_begin(&request, analysis));
    stopped_with(STATUS_REFUSED, command_line_read(&request.options, arguments));
    const char *path = option_set_find(&request.options, "config")->text;
    bool elsewhere = path && (strchr(path, '/') || strcmp(path, "..") == 0);
    request_release(&request);
    return elsewhere;
}

static int read_words(char *const *words, int count)
{
    struct arguments arguments = {count, words, words};
    const struct analysis *analysis = count ? analysis_named(arguments_take(&arguments)) : NULL;
    if (!analysis || names_config_elsewhere(analysis, arguments))
        return INPUT_PASSED_OVER;
    struct request request = {0};
    require_success(request_begin(&request, analysis));
    if (!stopped_with(STATUS_REFUSED, request_read(&request, arguments, NULL)))
        require_repeatable(&request);
    request_release(&request);
    return INPUT_TAKEN;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    char *words[MAX_WORDS + 1] = {0};
    int count = 0;
    while (input.size > 0 && count < MAX_WORDS)
        words[count++] = take_text(&input);
    int verdict = read_words(words, count);
    for (int i = 0; i < count; i++)
        free(words[i]);
    return verdict;
}
