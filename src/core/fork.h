/* Whether this process is a fork, and so lacks the threads that its memory tells of. */
#ifndef PL_CORE_FORK_H
#define PL_CORE_FORK_H

#include <stdbool.h>

/* True from a fork until the next exec, even if the library was loaded in between. */
bool pl_is_forked(void);

#endif
