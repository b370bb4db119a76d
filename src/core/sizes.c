/* Block partitions. */
#include "core/sizes.h"

#include <plait/core.h>

int64_t plait_block_start(int64_t count, int parts, int part) {
    return parts > 0 ? count / parts * part + pl_min(part, count % parts) : 0;
}

int pl_block_owner(int64_t count, int parts, int64_t item) {
    int64_t small = count / parts, in_large_blocks = count % parts * (small + 1);
    return (int)(item < in_large_blocks ? item / (small + 1) : count % parts + (item - in_large_blocks) / small);
}
