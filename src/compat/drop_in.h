/* What the drop-ins for ph5concat's programs share. */
#ifndef PLAIT_DROP_IN_H
#define PLAIT_DROP_IN_H

#include "cli.h"

/* Entries of the option `spellings`, for the commands that have a drop-in. */
#define DROP_IN_COMMANDS                                                                                               \
    "`plait key add`=`add_key`", "`plait key add --force`=`add_key -f`",                                               \
        "`plait key add --force --counts`=`add_key -f -a`"

#endif
