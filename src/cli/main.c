/* The `plait` program. */
#include "cli.h"

#define COMMAND(name) extern const cli_command name;
#include "commands.def"
#undef COMMAND

int main(int argc, char **argv) {
    static const cli_command *const commands[] = {
#define COMMAND(name) &(name),
#include "commands.def"
        NULL};
    return cli_main("plait", commands, argc, argv);
}
