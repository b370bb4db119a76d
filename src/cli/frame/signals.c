/* What a signal does: it removes the library's temporary files and ends the program. But once a file may be changing,
 * it cancels the job instead, so that the change is undone or else whole, and the exit code tells which. */
#include "frame.h"

#include <errno.h>
#include <poll.h>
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
    FILE_SLOTS = sizeof files / sizeof *files,
    GRACE_MILLISECONDS = 500
};

static atomic_bool holding;
static atomic_int received;
static _Atomic double forewarned_until; /* on cli_now's clock */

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

static void die_by(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

/* The signal is noted first: a thread that begins to hold too late to stop this one then still cancels. Files are
 * removed even while holding, since SIGKILL may follow. SIGQUIT is the way out of a job that hangs. */
static void handle(int number) {
    int code = errno;
    received = number;
    for (int i = 0; i < FILE_SLOTS; i++)
        if (files[i].exists)
            unlink(files[i].path);
    if (!holding || number == SIGQUIT) {
        /* Once one rank is dead a launcher kills the rest, and rank 0 may not have had its turn to remove files. */
        if (cli_rank() != 0)
            poll(NULL, 0, GRACE_MILLISECONDS);
        die_by(number);
    }
    errno = code;
}

void cli_hold_signals(void) {
    holding = true;
}

/* Once it is interrupted, Open MPI's launcher fails whatever the ranks do. But it sends them only SIGCONT at first, and
 * SIGTERM a second later. */
static void note_continued(int number) {
    (void)number;
    forewarned_until = cli_now() + 1.5;
}

void cli_await_forewarned_signal(void) {
    while (!received && cli_now() < forewarned_until)
        poll(NULL, 0, 10);
}

bool cli_is_interrupted(void) {
    return received != 0;
}

int cli_obey_signal(int code) {
    if (code != CLI_OK && received)
        die_by(received);
    return code;
}

/* A signal that nohup ignores, or that MPI uses, is left as it is. */
static void catch_if_unhandled(int number, void (*handler)(int)) {
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &action, NULL);
}

void cli_catch_signals(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        catch_if_unhandled(fatal[i], handle);
    catch_if_unhandled(SIGCONT, note_continued);
    /* Passing `ulimit -f` is then a failed write, reported like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}
