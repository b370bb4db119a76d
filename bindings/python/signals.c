/* Removes temporary files, and lets an update be undone, when a launcher or a batch system ends the interpreter, which
 * then runs no Python code. */
#include "shim.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    SLOTS = 64
};

/* A slot names its process, because a forked worker inherits the handler and must leave its parent's files alone. */
static struct {
    _Atomic pid_t owner;
    char path[PATH_MAX];
} slots[SLOTS];

static _Atomic pid_t holder;
static atomic_int received;

static void clean_up_and_die(int number) {
    received = number;
    if (holder == getpid())
        return;
    for (int i = 0; i < SLOTS; i++)
        if (slots[i].owner == getpid())
            unlink(slots[i].path);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void catch_if_unhandled(void) {
    static const int numbers[] = {SIGTERM, SIGHUP};
    struct sigaction old, action = {.sa_handler = clean_up_and_die, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
}

int plait_python_hold_signals(void) {
    holder = getpid();
    catch_if_unhandled();
    return received != 0;
}

void plait_python_release_signals(void) {
    holder = 0;
    if (received)
        clean_up_and_die(received);
}

void plait_python_note_temporary_file(void *user_data, const char *path, int exists) {
    (void)user_data;
    int vacant = -1;
    for (int i = 0; i < SLOTS; i++) {
        if (slots[i].owner && strcmp(slots[i].path, path) == 0)
            slots[i].owner = 0;
        if (!slots[i].owner)
            vacant = i;
    }
    size_t size = strlen(path) + 1;
    if (!exists || vacant < 0 || size > PATH_MAX)
        return;
    memcpy(slots[vacant].path, path, size);
    slots[vacant].owner = getpid();
    catch_if_unhandled();
}
