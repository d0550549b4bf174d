#include "cli/commands.h"

#include <string.h>

#include "config.h"
#include "engine/mpi/ranks.h"
#include "options/help.h"

static const struct command *const commands[] = {
    &run_command,    &bench_command, &inspect_command, &devices_command,
    &import_command, &plot_command,  &export_command,  &demo_command};

struct error *command_read_options(const struct command *command, struct arguments arguments,
                                   const struct option_spec *table, void *settings,
                                   struct option_set *set, bool *helped)
{
    *set = (struct option_set){.command = command->name};
    option_set_add(set, "Options", table, settings);
    *helped = arguments_ask_for_help(arguments);
    if (!*helped)
        return command_line_parse(set, arguments);
    help_write(stdout, command->usage, command->purpose, set);
    return NULL;
}

static const struct command *command_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    return NULL;
}

static void write_overview(void)
{
    puts("Usage: slabcorr COMMAND [ARGUMENTS]\n\n"
         "Cross-correlates image stacks on every GPU of a machine, or on its CPU.\n\n"
         "Analyses");
    for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
        printf("  %-13s%s\n", (*analysis)->name, (*analysis)->purpose);
    puts("\nOther commands");
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        printf("  %-13s%.*s\n", commands[i]->name, (int)strcspn(commands[i]->purpose, "."),
               commands[i]->purpose);
    puts("\n`slabcorr COMMAND --help` gives its options, and `slabcorr --version` the version.\n"
         "Exit status: 0 done, 1 the run failed, 2 the request was refused, 128+N signal N.");
}

static struct error *refuse_command(const char *name)
{
    const char *nearest = analyses[0]->name;
    for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
        if (edit_distance(name, (*analysis)->name) < edit_distance(name, nearest))
            nearest = (*analysis)->name;
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        if (edit_distance(name, commands[i]->name) < edit_distance(name, nearest))
            nearest = commands[i]->name;
    if (edit_distance(name, nearest) > 2)
        return error_refused("'%s' is not a command; slabcorr --help lists them", name);
    return error_refused("'%s' is not a command; the nearest is %s", name, nearest);
}

/* Under a launcher, each process would write the same files. */
static bool runs_alone(const char *name)
{
    return strcmp(name, demo_command.name) == 0 || strcmp(name, import_command.name) == 0 ||
           strcmp(name, export_command.name) == 0;
}

struct error *dispatch(struct arguments arguments)
{
    static char *const help_word[] = {"--help"};
    const char *name = arguments_take(&arguments);
    if (!name)
        return error_refused("a command is needed; slabcorr --help lists them");
    if (strcmp(name, "--version") == 0) {
        puts(PACKAGE_STRING);
        return NULL;
    }
    if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        name = arguments_take(&arguments);
        arguments = (struct arguments){1, help_word, arguments.whole};
    }
    if (!name || strcmp(name, "help") == 0) {
        write_overview();
        return NULL;
    }
    if (analysis_named(name))
        return analysis_main(analysis_named(name), arguments);
    if (ranks_self().count > 1 && runs_alone(name))
        return error_refused("%s runs as a single process, without a launcher", name);
    const struct command *command = command_named(name);
    return command ? command->main(command, arguments) : refuse_command(name);
}
