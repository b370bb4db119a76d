/* Independent I/O: moving a view's elements between memory and a file on one rank, now or on a thread. */
#ifndef PL_ARRAY_INDEPENDENT_H
#define PL_ARRAY_INDEPENDENT_H

#include "array/file.h"
#include "array/view.h"
#include "file/handle.h"

#include <pthread.h>

/* An array in a file, and the way that its elements go. */
typedef struct pl_array_io {
    pl_handle *handle;
    bool writing;
    int64_t offset;
    pl_conversion conversion; /* `convert` may be NULL; `stored_size` is always set */
} pl_array_io;

/* Not collective. One call of the back end for each contiguous run. */
plait_status pl_move_independently(const pl_array_io *io, const pl_view *view);

/* pl_move_independently on a thread. It has a context of its own, as the caller goes on using the real one. */
typedef struct pl_io_thread {
    plait_context context;
    pl_handle handle;
    pl_array_io io;
    pl_view view;
    pthread_t id;
    bool running;
} pl_io_thread;

/* Not collective. POSIX back end only. The view's rows and values must last until the end. */
void pl_io_thread_start(pl_io_thread *thread, const pl_array_io *io, const pl_view *view);
/* Waits, and passes the thread's failure and counts on to `handle` and its context, unless that is NULL. */
void pl_io_thread_end(pl_io_thread *thread, pl_handle *handle);

#endif
