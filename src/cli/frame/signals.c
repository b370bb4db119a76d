/* Removes the library's temporary files when a signal ends the program. */
#include "frame.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* Fixed storage, because the handler may run on any thread at any instant. */
static struct {
    atomic_bool exists;
    char path[PATH_MAX];
} files[16];
enum {
    FILE_SLOTS = sizeof files / sizeof *files
};

void cli_note_temporary_file(void *user_data, const char *path, int exists) {
    (void)user_data;
    for (int i = 0; i < FILE_SLOTS; i++)
        if (files[i].exists && strcmp(files[i].path, path) == 0)
            files[i].exists = false;
    size_t size = strlen(path) + 1;
    for (int i = 0; exists && size <= PATH_MAX && i < FILE_SLOTS; i++) {
        if (!files[i].exists) {
            memcpy(files[i].path, path, size);
            files[i].exists = true;
            return;
        }
    }
}

static void remove_files_and_die(int number) {
    for (int i = 0; i < FILE_SLOTS; i++)
        if (files[i].exists)
            unlink(files[i].path);
    signal(number, SIG_DFL);
    raise(number);
}

void cli_catch_signals(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};
    struct sigaction action = {.sa_handler = remove_files_and_die};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        /* A signal that nohup ignores, or that MPI uses, is left as it is. */
        struct sigaction old;
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    }
    /* Passing `ulimit -f` is then a failed write, reported like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}
