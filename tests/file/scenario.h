/* One update that the tests of faults and of kills share. All ranks change old bytes, and one write crosses the end. */
#ifndef FILE_TEST_SCENARIO_H
#define FILE_TEST_SCENARIO_H

#include <plait/core.h>

enum {
    OLD_SIZE = 72000,
    GROWN_SIZE = 120000,
    SHRUNK_SIZE = 50000
};

/* Fills `new_bytes`, which has room for GROWN_SIZE, with what the update leaves, before it is cut to size. */
void scenario_new_bytes(const unsigned char *old_bytes, unsigned char *new_bytes);

/* Collective. */
plait_status scenario_update(plait_context *context, const char *path, const unsigned char *new_bytes, int64_t size);

#endif
