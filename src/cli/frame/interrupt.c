/* The state behind the handler of fatal signals. It is all fixed storage, because the handler may run on any thread at
 * any instant; and it names its process, because a forked worker inherits it and must leave its parent's files alone.
 */
#include "interrupt.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    FILE_SLOTS = 64,
    LINGER_MILLISECONDS = 500
};

static struct {
    _Atomic pid_t owner; /* 0 in a free slot */
    char path[PATH_MAX];
} files[FILE_SLOTS];

static _Atomic pid_t holder;
static atomic_int received;
static atomic_bool lingers;

void interrupt_note_temporary_file(void *user_data, const char *path, int exists) {
    (void)user_data;
    for (int i = 0; i < FILE_SLOTS; i++)
        if (files[i].owner && strcmp(files[i].path, path) == 0)
            files[i].owner = 0;
    size_t size = strlen(path) + 1;
    for (int i = 0; exists && size <= PATH_MAX && i < FILE_SLOTS; i++) {
        if (!files[i].owner) {
            memcpy(files[i].path, path, size);
            files[i].owner = getpid();
            return;
        }
    }
}

void interrupt_remove_files(void) {
    for (int i = 0; i < FILE_SLOTS; i++)
        if (files[i].owner == getpid())
            unlink(files[i].path);
}

static void die_by(int number) {
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

/* The signal is noted first: a thread that begins to hold too late to stop this one then still cancels. Files are
 * removed even while holding, since SIGKILL may follow. SIGQUIT is the way out of a job that hangs. */
void interrupt_handle(int number) {
    int code = errno;
    received = number;
    interrupt_remove_files();
    if (holder != getpid() || number == SIGQUIT) {
        if (lingers)
            poll(NULL, 0, LINGER_MILLISECONDS);
        die_by(number);
    }
    errno = code;
}

void interrupt_catch_if_unhandled(int number, void (*handler)(int)) {
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &action, NULL);
}

void interrupt_linger(void) {
    lingers = true;
}

void interrupt_hold(void) {
    holder = getpid();
}

bool interrupt_has_come(void) {
    return received != 0;
}

void interrupt_obey(void) {
    holder = 0;
    if (!received)
        return;
    interrupt_remove_files();
    die_by(received);
}
