/* The shared update. */
#include "scenario.h"

#include "core/sizes.h"
#include "file/output.h"

#include <string.h>

static const pl_range changes[] = {{0, 96}, {30000, 36000}, {70000, 100000}, {100000, GROWN_SIZE}, {45001, 45002}};

void scenario_new_bytes(const unsigned char *old_bytes, unsigned char *new_bytes) {
    memcpy(new_bytes, old_bytes, OLD_SIZE);
    for (int64_t change = 0; change < PL_COUNT(changes); change++)
        for (int64_t at = changes[change].start; at < changes[change].end; at++)
            new_bytes[at] = (unsigned char)(old_bytes[at % OLD_SIZE] + 1);
}

plait_status scenario_update(plait_context *context, const char *path, const unsigned char *new_bytes, int64_t size) {
    pl_output *output = NULL;
    pl_enter(context, "update");
    if (pl_output_update(context, path, NULL, &output))
        return pl_status(context);
    for (int64_t at = context->rank; at < PL_COUNT(changes); at += context->size)
        pl_output_write(output, changes[at].start, pl_length(changes[at]), new_bytes + changes[at].start);
    pl_output_set_size(output, size);
    pl_output_commit(output);
    pl_output_destroy(output);
    return pl_status(context);
}
