/* Which signals the programs catch. interrupt.h says what the fatal ones do. */
#include "frame.h"

#include <poll.h>
#include <signal.h>

static _Atomic double forewarned_until; /* on cli_now's clock */

/* Once it is interrupted, Open MPI's launcher fails whatever the ranks do. But it sends them only SIGCONT at first, and
 * SIGTERM a second later. */
static void note_continued(int number) {
    (void)number;
    forewarned_until = cli_now() + 1.5;
}

void cli_await_forewarned_signal(void) {
    while (!interrupt_has_come() && cli_now() < forewarned_until)
        poll(NULL, 0, 10);
}

void cli_catch_signals(void) {
    /* Once one rank is dead a launcher kills the rest, and rank 0 may not have had its turn to remove files. */
    if (cli_rank() != 0)
        interrupt_linger();
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        interrupt_catch_if_unhandled(fatal[i], interrupt_handle);
    interrupt_catch_if_unhandled(SIGCONT, note_continued);
    /* Passing `ulimit -f` is then a failed write, reported like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}
