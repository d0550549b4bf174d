#include "repeat.h"

#include "base/file.h"
#include "base/text_file.h"
#include "fuzz.h"
#include "io/locator.h"
#include "options/config_apply.h"
#include "options/config_write.h"

static void require_same_value(const struct setting *given, const struct setting *read,
                               const struct config_outcome *outcome)
{
    const struct option_spec *spec = given->spec;
    if (spec->role == ROLE_COMMAND_LINE)
        return;
    bool forgotten = outcome && spec->role == ROLE_ONE_RUN;
    const char *text = forgotten ? spec->initial : setting_text(given);
    if (!text) {
        require(!read->text);
        return;
    }
    struct name_list values = {0}, values_read = {0};
    require(read->text);
    require_success(name_split(text, &values));
    require_success(name_split(read->text, &values_read));
    require(values.count == values_read.count);
    for (size_t i = 0; i < values.count; i++) {
        const char *value = values.names[i];
        char *expected =
            spec->names_file && spec->names_file(value) ? path_absolute(value) : strdup(value);
        require(expected && strcmp(values_read.names[i], expected) == 0);
        free(expected);
    }
    name_list_release(&values);
    name_list_release(&values_read);
}

static void require_read_back(const struct request *request, const struct config_outcome *outcome)
{
    char *written = NULL, *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&written, &size);
    require(stream);
    require_success(config_write(stream, request->analysis, &request->options, outcome));
    require(fclose(stream) == 0);

    struct config config;
    const struct analysis *analysis = NULL;
    require_success(text_file_decode((const uint8_t *)written, size, &text));
    require_success(config_parse(&config, "written.ini", text));
    require_success(config_find_analysis(&config, &analysis));
    require(analysis == request->analysis);

    struct request again = {0};
    require_success(request_begin(&again, analysis));
    require_success(config_apply(&config, analysis, &again.options));
    require_success(option_set_parse(&again.options));
    for (size_t i = 0; i < again.options.count; i++)
        require_same_value(&request->options.settings[i], &again.options.settings[i], outcome);
    request_release(&again);
    config_release(&config);
    free(text);
    free(written);
}

void require_repeatable(const struct request *request)
{
    require_read_back(request, NULL);
    require_read_back(
        request, &(struct config_outcome){&(struct input_log){0}, &(struct settled_options){0}});
}
