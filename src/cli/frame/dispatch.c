/* A program's life: start MPI, find the command, parse its options, run it, and settle the exit code. */
#include "frame.h"

#include <stdio.h>
#include <string.h>

static bool is_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

/* How many of `words` spell the command's name, or -1. */
static int match_name(const cli_command *command, int count, char **words) {
    if (command->name[0] == '\0')
        return 0;
    if (count >= 1 && !strchr(words[0], ' ') && strcmp(command->name, words[0]) == 0)
        return 1;
    if (count >= 2 && cli_in_group(command, words[0]) && strcmp(strchr(command->name, ' ') + 1, words[1]) == 0)
        return 2;
    return -1;
}

static bool is_group(const cli_command *const *commands, const char *word) {
    for (; *commands; commands++)
        if (cli_in_group(*commands, word))
            return true;
    return false;
}

static void show_warning(void *user_data, const char *message) {
    (void)user_data;
    cli_warn("%s", message);
}

static int run_in_context(const cli_command *command, int count, const char *const *operands) {
    cli_catch_signals();
    plait_options *options = &cli_shared.library;
    options->size = sizeof *options;
    options->hints = cli_shared.hints.items;
    /* The library's messages are written in the command's terms, so it has nothing to respell. */
    static const char *const as_written[] = {NULL};
    options->spellings = options->spellings ? options->spellings : as_written;
    options->warning = show_warning;
    options->progress = cli_note_progress;
    options->temporary_file = interrupt_note_temporary_file;

    plait_context *context = NULL;
    int code = cli_create_context(options, &context);
    if (code == CLI_OK)
        code = command->run(context, count, operands);
    plait_context_destroy(context);
    return code;
}

/* argv[0] is the last word of the command's name. */
static int run_command(const char *program, const cli_command *command, int argc, char **argv) {
    cli_set_names(program, command->name);
    int first = argc;
    bool help = false;
    int code = cli_parse_options(command, argc, argv, &first, &help);
    int count = argc - first;
    if (code == CLI_OK) {
        if (help)
            cli_print_help(program, command);
        else if (count < command->least)
            code = cli_wrong_call("too few arguments; expected %s", command->operands);
        else if (count > command->most)
            code = cli_wrong_call("unexpected argument '%s'", argv[first + command->most]);
        else
            code = run_in_context(command, count, (const char *const *)argv + first);
    }
    cli_free_options(command);
    return code;
}

static int answer_without_command(const char *program, const cli_command *const *commands, int count, char **words) {
    if (count == 0)
        return cli_wrong_call("no command given");
    if (is_group(commands, words[0])) {
        cli_set_names(program, words[0]);
        if (count == 1)
            return cli_wrong_call("a second command word is needed");
        if (!is_help(words[1]))
            return cli_wrong_call("unknown command '%s %s'", words[0], words[1]);
        cli_print_commands(program, commands, words[0]);
    } else if (strcmp(words[0], "--version") == 0) {
        cli_print("%s %s\n", program, plait_version());
        cli_print_verbatim(plait_dependencies());
        cli_print("\n");
    } else if (strcmp(words[0], "--manual") == 0) {
        cli_print_manual(commands);
    } else if (strcmp(words[0], "--completion") == 0) {
        cli_print_completion(commands);
    } else if (words[0][0] == '-') {
        return cli_wrong_call("expected a command before '%s'", words[0]);
    } else {
        return cli_wrong_call("unknown command '%s'", words[0]);
    }
    return CLI_OK;
}

static int answer_help(const char *program, const cli_command *const *commands, int count, char **words) {
    for (const cli_command *const *command = commands; *command; command++) {
        if (match_name(*command, count, words) >= 0) {
            cli_print_help(program, *command);
            return CLI_OK;
        }
    }
    if (count > 0 && !is_group(commands, words[0]))
        return cli_wrong_call("unknown command '%s'", words[0]);
    cli_print_commands(program, commands, count > 0 ? words[0] : NULL);
    return CLI_OK;
}

static int dispatch(const char *program, const cli_command *const *commands, int argc, char **argv) {
    for (const cli_command *const *command = commands; *command; command++) {
        int words = match_name(*command, argc - 1, argv + 1);
        if (words >= 0)
            return run_command(program, *command, argc - words, argv + words);
    }
    if (argc > 1 && is_help(argv[1]))
        return answer_help(program, commands, argc - 2, argv + 2);
    return answer_without_command(program, commands, argc - 1, argv + 1);
}

int cli_main(const char *program, const cli_command *const *commands, int argc, char **argv) {
    cli_reserve_streams();
    cli_set_names(program, "");
    /* Even for help and wrong calls, since MPI tells which of several tasks is to speak. */
    cli_start_mpi();
    int code = cli_finish_output(dispatch(program, commands, argc, argv));
    cli_stop_mpi();
    /* A signal that came too late to cancel the job does not make it fail. */
    if (code != CLI_OK)
        interrupt_obey();
    return code;
}
