/* Parses a command line against the command's options and the shared ones. */
#include "frame.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cli_settings cli_shared;
static int help_wanted;

const cli_option cli_shared_options[] = {
    {"memory", 0, "SIZE", "working memory for each rank (default 256MiB)", .size = &cli_shared.library.memory},
    {"threads", 0, "N", "threads for each rank (default: OMP_NUM_THREADS, or its share of the cores)",
     .count = &cli_shared.library.threads},
    {"io", 0, "auto|posix|mpiio",
     "how to reach files (default: MPI-IO on several nodes or with --hint; a lone run always uses POSIX)",
     .choice = (int *)&cli_shared.library.io},
    {"hint", 0, "KEY=VALUE", "an MPI-IO hint for the files written, such as striping_factor=16; may be repeated",
     .list = &cli_shared.hints, .since = 1},
    {"progress", .help = "show progress even if standard error is not a terminal, as under mpiexec",
     .flag = &cli_shared.progress},
    {"quiet", 'q', .help = "show no progress and no summary; warnings and failures still print",
     .flag = &cli_shared.quiet},
    {"help", 'h', .help = "show this help", .flag = &help_wanted},
    {0}};

enum {
    MOST_OPTIONS = 64,
    FIRST_CODE = 256 /* getopt_long's code for a long option is this plus its index */
};

/* The options of one command, in the forms that getopt_long wants. */
typedef struct option_table {
    const cli_option *options[MOST_OPTIONS];
    const char *given[MOST_OPTIONS];
    char letters[2 * MOST_OPTIONS + 2];
    int count;
} option_table;

static void add_options(option_table *table, const cli_option *options) {
    for (const cli_option *option = options; option && option->help && table->count < MOST_OPTIONS; option++) {
        if (option->letter && !strchr(table->letters, option->letter))
            sprintf(table->letters + strlen(table->letters), "%c%s", option->letter, option->value ? ":" : "");
        table->options[table->count++] = option;
    }
}

/* getopt_long, with the names that a minor release had. */
static int next_option_as_of(const option_table *table, int release, int argc, char **argv) {
    struct option names[MOST_OPTIONS + 1] = {0}, *next = names;
    for (int i = 0; i < table->count; i++) {
        const cli_option *option = table->options[i];
        if (option->name && option->since <= release)
            *next++ =
                (struct option){option->name, option->value ? required_argument : no_argument, NULL, FIRST_CODE + i};
    }
    return getopt_long(argc, argv, table->letters, names, NULL);
}

/* A name that is unknown or ambiguous is tried again without the newer options, so that it keeps its old meaning. */
static int next_option(const option_table *table, int argc, char **argv) {
    int code = next_option_as_of(table, PLAIT_VERSION_MINOR, argc, argv);
    for (int release = PLAIT_VERSION_MINOR - 1; release >= 0 && code == '?' && !optopt; release--) {
        optind--;
        code = next_option_as_of(table, release, argc, argv);
    }
    return code;
}

static int find_option(const option_table *table, int code) {
    if (code >= FIRST_CODE)
        return code - FIRST_CODE;
    for (int i = 0; i < table->count; i++)
        if (code != 0 && table->options[i]->letter == code)
            return i;
    return -1;
}

static bool add_comma_list(cli_list *list, const char *text) {
    do {
        text += strspn(text, " ");
        size_t length = strcspn(text, ","), kept = length;
        while (kept > 0 && text[kept - 1] == ' ')
            kept--;
        if (kept == 0)
            return false;
        cli_list_add(list, text, kept);
        text += length;
    } while (*text++ == ',');
    return true;
}

static bool choose(const char *words, const char *text, int *place) {
    for (int at = 0; *words; at++) {
        size_t length = strcspn(words, "|");
        if (length == strlen(text) && strncmp(words, text, length) == 0) {
            *place = at;
            return true;
        }
        words += length + (words[length] == '|');
    }
    return false;
}

static bool store(const cli_option *option, const char *text) {
    if (option->size)
        return cli_parse_size(text, option->size);
    if (option->comma_list)
        return add_comma_list(option->comma_list, text);
    if (option->choice)
        return choose(option->value, text, option->choice);
    if (option->parse)
        return option->parse(text);
    if (option->count) {
        int64_t count = 0;
        if (!cli_parse_integer(text, 1, INT_MAX, &count))
            return false;
        *option->count = (int)count;
        return true;
    }
    if (option->list)
        cli_list_add(option->list, text, strlen(text));
    else
        *option->text = text;
    return *text != '\0';
}

static const char *expected_value(const cli_option *option) {
    if (option->size)
        return "a size such as 256MiB";
    return option->count ? "a whole number above 0" : option->value;
}

typedef struct option_name {
    char text[64];
} option_name;

static option_name name_of(const cli_option *option) {
    option_name name;
    if (option->name)
        snprintf(name.text, sizeof name.text, "--%s", option->name);
    else
        snprintf(name.text, sizeof name.text, "-%c", option->letter);
    return name;
}

static int take_option(option_table *table, int index, const char *text) {
    const cli_option *option = table->options[index];
    if (option->flag) {
        *option->flag = 1;
        return CLI_OK;
    }
    const char *earlier = table->given[index];
    if (earlier && !option->list && !option->comma_list && strcmp(earlier, text) != 0)
        return cli_wrong_call("%s is given twice, as '%s' and '%s'", name_of(option).text, earlier, text);
    table->given[index] = text;
    if (!store(option, text))
        return cli_wrong_call("%s takes %s, not '%s'", name_of(option).text, expected_value(option), text);
    return CLI_OK;
}

/* Explains the option that getopt_long has just refused. */
static int refuse_option(const option_table *table, const char *word) {
    int index = find_option(table, optopt);
    if (index < 0 && optopt != 0)
        return cli_wrong_call("unknown option '-%c'", optopt);
    if (index < 0)
        return cli_wrong_call("unknown option '%s'", word);
    const cli_option *option = table->options[index];
    if (option->value)
        return cli_wrong_call("%s needs a value: %s", name_of(option).text, expected_value(option));
    return cli_wrong_call("%s takes no value", name_of(option).text);
}

int cli_parse_options(const cli_command *command, int argc, char **argv, int *first_operand, bool *help) {
    option_table table = {.letters = ":"};
    add_options(&table, command->options);
    add_options(&table, cli_shared_options);
    for (int code; !help_wanted && (code = next_option(&table, argc, argv)) != -1;) {
        int index = find_option(&table, code);
        if (index < 0)
            return refuse_option(&table, argv[optind - 1]);
        if (take_option(&table, index, optarg) != CLI_OK)
            return CLI_WRONG_CALL;
    }
    *first_operand = optind;
    *help = help_wanted;
    return CLI_OK;
}

void cli_free_options(const cli_command *command) {
    for (const cli_option *option = command->options; option && option->help; option++)
        if (option->list || option->comma_list)
            cli_list_free(option->list ? option->list : option->comma_list);
    cli_list_free(&cli_shared.hints);
}
