/* Whether a lock that is taken on one host can be seen from every other. */
#ifndef PL_FILE_LOCKS_H
#define PL_FILE_LOCKS_H

#include <stdbool.h>

/* False if the file system may grant a lock without telling the other hosts that use it. */
bool pl_locks_reach(int descriptor);

#endif
