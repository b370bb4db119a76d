/* What a fatal signal does, in the programs and in the Python package: it removes the library's temporary files and
 * ends the process. But while signals are held, because a file may be changing, the process lives on to cancel the
 * job, so that the change is undone or else whole. */
#ifndef PLAIT_CLI_INTERRUPT_H
#define PLAIT_CLI_INTERRUPT_H

#include <stdbool.h>

/* A signal that nohup ignores, or that MPI or the program uses, is left as it is. */
void interrupt_catch_if_unhandled(int number, void (*handler)(int));

/* The handler of a fatal signal. */
void interrupt_handle(int number);

/* The callback `temporary_file` of a context. */
void interrupt_note_temporary_file(void *user_data, const char *path, int exists);

/* Removes the temporary files that are noted. Safe in a signal handler. */
void interrupt_remove_files(void);

/* Has the handler wait a moment before the process dies. */
void interrupt_linger(void);

void interrupt_hold(void);
bool interrupt_has_come(void);

/* Stops holding, and ends the process by the signal that has come, if any. */
void interrupt_obey(void);

#endif
