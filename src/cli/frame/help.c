/* Writes the commands' declarations three ways: as --help, as the manual page and as bash completion. */
#include "frame.h"

#include <stdio.h>
#include <string.h>

enum {
    PAGE_WIDTH = 80,
    OPTION_COLUMN = 28,
    COMMAND_COLUMN = 18
};

static const char purpose[] = "moves large arrays between MPI ranks, files and programs";
static const char general_notes[] =
    "Each command runs alone on all cores, or under mpiexec on any number of ranks. A size is written like 4096, "
    "64KiB or 1.5GiB; K, M and G mean KiB, MiB and GiB, and KB, MB and GB are powers of 1000.\n"
    "The exit code is 0 for success, 1 for a failure and 2 for a wrong call. A command that has written its file exits "
    "with 0 even if it cannot print its report. Control characters in names are printed as \\xNN.";

bool cli_in_group(const cli_command *command, const char *group) {
    size_t length = strlen(group);
    return strncmp(command->name, group, length) == 0 && command->name[length] == ' ';
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

typedef struct option_label {
    char text[96];
} option_label;

/* Such as "-o, --output FILE". */
static option_label label_of(const cli_option *option) {
    const char letter[] = {'-', option->letter, '\0'};
    const char *dashes = option->letter ? ", --" : "--";
    option_label label;
    snprintf(label.text, sizeof label.text, "%s%s%s%s%s", option->letter ? letter : "", option->name ? dashes : "",
             or_empty(option->name), option->value ? " " : "", or_empty(option->value));
    return label;
}

/* --help */

/* The cursor is at `indent`, where every further line starts too. */
static void print_wrapped(const char *text, int indent) {
    int column = indent;
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_WIDTH) {
            cli_print("\n%*s", indent, "");
            column = indent;
        }
        cli_print("%s%.*s", column > indent ? " " : "", length, text);
        column += length + (column > indent);
        text += length;
        if (*text == '\n' && text[1]) {
            cli_print("\n\n%*s", indent, "");
            column = indent;
        }
        text += strspn(text, " \n");
    }
    cli_print("\n");
}

static void print_entry(const char *label, const char *text, int column) {
    if ((int)strlen(label) + 4 > column)
        cli_print("  %s\n%*s", label, column, "");
    else
        cli_print("  %-*s", column - 2, label);
    print_wrapped(text, column);
}

static void print_options(const char *title, const cli_option *options) {
    if (!options)
        return;
    cli_print("\n%s:\n", title);
    for (; options->help; options++)
        print_entry(label_of(options).text, options->help, OPTION_COLUMN);
}

static void print_examples(const char *text) {
    for (int length = 0; *text; text += length + (text[length] == '\n')) {
        length = (int)strcspn(text, "\n");
        cli_print("  %.*s\n", length, text);
    }
}

void cli_print_help(const char *program, const cli_command *command) {
    const char *space = *command->name ? " " : "";
    cli_print("%s%s%s: %s\n\n", program, space, command->name, command->summary);
    cli_print("Usage: %s%s%s [OPTION...] %s\n", program, space, command->name, or_empty(command->operands));
    if (command->details) {
        cli_print("\n");
        print_wrapped(command->details, 0);
    }
    print_options("Options", command->options);
    print_options("Common options", cli_shared_options);
    if (command->examples) {
        cli_print("\nExamples:\n");
        print_examples(command->examples);
    }
}

void cli_print_commands(const char *program, const cli_command *const *commands, const char *group) {
    cli_print("%s %s.\n\nUsage: %s COMMAND [OPTION...] [ARGUMENT...]\n", program, purpose, program);
    cli_print("       %s COMMAND --help\n       %s --version\n\nCommands:\n", program, program);
    for (const cli_command *const *command = commands; *command; command++)
        if (!group || cli_in_group(*command, group))
            print_entry((*command)->name, (*command)->summary, COMMAND_COLUMN);
    cli_print("\nExamples:\n");
    for (const cli_command *const *command = commands; *command; command++) {
        const char *examples = (*command)->examples;
        if (examples && (!group || cli_in_group(*command, group)))
            cli_print("  %.*s\n", (int)strcspn(examples, "\n"), examples);
    }
    cli_print("\n");
    print_wrapped(general_notes, 0);
}

/* The manual page */

/* One line of roff text for each line of `text`, and perhaps a paragraph. */
static void print_roff(const char *text, bool paragraphs) {
    cli_print("\\&");
    for (; *text; text++) {
        if (*text == '\n' && text[1])
            cli_print(paragraphs ? "\n.PP\n\\&" : "\n\\&");
        else if (*text == '-')
            cli_print("\\-");
        else if (*text == '\\')
            cli_print("\\e");
        else if (*text == '\'')
            cli_print("\\(aq");
        else if (*text != '\n')
            cli_print("%c", *text);
    }
    cli_print("\n");
}

static void print_roff_options(const cli_option *options) {
    for (; options && options->help; options++) {
        cli_print(".TP\n.B ");
        print_roff(label_of(options).text, false);
        print_roff(options->help, false);
    }
}

static void print_roff_command(const cli_command *command) {
    cli_print(".SS plait %s [OPTION...] ", command->name);
    print_roff(or_empty(command->operands), false);
    print_roff(command->summary, false);
    if (command->details) {
        cli_print(".PP\n");
        print_roff(command->details, true);
    }
    print_roff_options(command->options);
    if (command->examples) {
        cli_print(".PP\nExamples:\n.RS\n.nf\n");
        print_roff(command->examples, false);
        cli_print(".fi\n.RE\n");
    }
}

void cli_print_manual(const cli_command *const *commands) {
    cli_print(".TH PLAIT 1 \"\" \"plait %s\" \"User Commands\"\n.SH NAME\nplait \\- %s\n", plait_version(), purpose);
    cli_print(".SH SYNOPSIS\n.B plait\nCOMMAND [OPTION...] [ARGUMENT...]\n.br\n.B plait\n"
              "\\-\\-help | \\-\\-version | \\-\\-manual | \\-\\-completion\n.SH DESCRIPTION\n");
    print_roff(general_notes, true);
    cli_print(".PP\n");
    print_roff("--manual prints this page, and --completion a completion script for bash.", false);
    cli_print(".SH COMMON OPTIONS\n");
    print_roff_options(cli_shared_options);
    cli_print(".SH COMMANDS\n");
    for (; *commands; commands++)
        print_roff_command(*commands);
}

/* Completion */

static void print_option_words(const cli_option *options) {
    for (; options && options->help; options++)
        if (options->name)
            cli_print(" --%s", options->name);
}

/* A `case` arm for each option whose value is one of a few words. */
static void print_choices(const cli_option *options) {
    for (; options && options->help; options++) {
        if (!options->name || !options->value || !strchr(options->value, '|'))
            continue;
        cli_print("        --%s) words='", options->name);
        for (const char *choice = options->value; *choice; choice += strspn(choice, "|")) {
            cli_print("%.*s ", (int)strcspn(choice, "|["), choice);
            choice += strcspn(choice, "|");
        }
        cli_print("' ;;\n");
    }
}

void cli_print_completion(const cli_command *const *commands) {
    cli_print("# Bash completion for plait, written by `plait --completion`.\n_plait() {\n"
              "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' name\n"
              "    local -a names=(");
    for (const cli_command *const *command = commands; *command; command++)
        cli_print(" '%s'", (*command)->name);
    cli_print(" --help --version )\n"
              "    for name in \"${names[@]}\"; do\n"
              "        ((COMP_CWORD == 1)) && words+=\" ${name%%%% *}\"\n"
              "        ((COMP_CWORD == 2)) && [[ $name == \"$previous \"* ]] && words+=\" ${name#* }\"\n"
              "    done\n"
              "    case \"${COMP_WORDS[*]:1:COMP_CWORD - 1} \" in\n");
    for (; *commands; commands++) {
        cli_print("    '%s '*)\n        [[ $current == -* ]] && words='", (*commands)->name);
        print_option_words((*commands)->options);
        print_option_words(cli_shared_options);
        cli_print("'\n        case $previous in\n");
        print_choices((*commands)->options);
        print_choices(cli_shared_options);
        cli_print("        esac\n        ;;\n");
    }
    cli_print("    esac\n"
              "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\" | sort -u)\n"
              "}\ncomplete -o default -F _plait plait\n");
}
