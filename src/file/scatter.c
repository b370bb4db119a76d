/* A vectored read. What it leaves unread is read place by place, which also finds out why. */
#include "file/scatter.h"

#include "core/sizes.h"

#include <errno.h>

plait_status pl_inputs_scatter(plait_context *context, pl_inputs *inputs, int64_t file, int64_t offset,
                               const struct iovec *places, int count) {
    int64_t size = 0, done = 0;
    for (int i = 0; i < count; i++)
        size += (int64_t)places[i].iov_len;
    int descriptor = pl_inputs_borrow(inputs, file, offset, size);
    if (descriptor < 0)
        return pl_status(context);
    do
        done = preadv(descriptor, places, count, offset);
    while (done < 0 && errno == EINTR);
    int code = errno;
    pl_inputs_return(inputs, file);
    if (done < 0)
        return pl_fail_errno(context, code, "%s: cannot read", pl_inputs_path(inputs, file));
    context->counters.reads++;
    context->counters.bytes_read += done;
    for (int64_t i = 0, start = 0; done < size; start += (int64_t)places[i++].iov_len) {
        int64_t left = pl_max(start + (int64_t)places[i].iov_len - done, 0);
        if (left && pl_inputs_read(inputs, file, offset + done, left, (char *)places[i].iov_base + (done - start)))
            return pl_status(context);
        done += left;
    }
    return PLAIT_OK;
}
