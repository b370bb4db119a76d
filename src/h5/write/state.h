/* The HDF5 writer's state, and the steps that its files share. */
#ifndef PL_H5_WRITE_STATE_H
#define PL_H5_WRITE_STATE_H

#include "h5/driver.h"
#include "h5/read_back/notes.h"
#include "h5/write/batch.h"
#include "h5/write/creation.h"
#include "h5/write/writer.h"

/* It stays open for the next call. */
typedef struct pl_h5_open_object {
    hid_t id; /* negative for none */
    pl_buffer path;
} pl_h5_open_object;

/* What has been learnt about the current object, if that is a dataset. */
typedef struct pl_h5_facts {
    bool has_grid, filtered;
    int rank;
    hsize_t shape[PL_MAX_RANK], chunk[PL_MAX_RANK];
    const pl_type *type; /* or NULL */
    hid_t memory_type;   /* set with `type` */
} pl_h5_facts;

struct pl_h5_writer {
    plait_context *context;
    pl_output *output;
    pl_h5_driver *driver;
    pl_batch batch;
    pl_read_back *notes; /* of an update */
    int64_t file_size;
    bool forgets_free_space;
    enum {
        PL_WRITE_ZEROS,
        PL_WRITE_FIRST_ZEROS, /* of a dataset whose bytes will all be written again */
        PL_DROP_ZEROS
    } zeros;
    hid_t file, link_creation, attribute_creation, group_creation[2]; /* by whether they track order */
    pl_h5_property_cache properties;
    pl_h5_open_object parent, current;
    pl_h5_facts facts;
    pl_arena facts_arena;

    pl_h5_handler handler; /* the caller's, during a call */
    bool failed_before;
};

/* Every call runs between these two, and does its work only if the first returns true. The second puts the names of
 * the file and of `path`, which may be NULL, before a new failure. */
bool pl_h5_begin(pl_h5_writer *writer);
plait_status pl_h5_end(pl_h5_writer *writer, const char *path);

/* Begins a call on an object, which it returns and the writer keeps; negative after a failure. */
hid_t pl_h5_begin_on(pl_h5_writer *writer, const char *path);
/* Ends a call that has made or removed a name, and notes what a read-back should find there. */
plait_status pl_h5_end_naming(pl_h5_writer *writer, const char *path, pl_object_kind kind, int64_t rows);

/* Records that HDF5 could not do `action` if `result` is negative, and returns whether all is well. */
bool pl_h5_check(pl_h5_writer *writer, int64_t result, const char *action);

/* The group that holds `path`, which the writer keeps; negative after a failure. */
hid_t pl_h5_parent(pl_h5_writer *writer, const char *path, const char **name);

/* Makes an object that has just been created the current one. */
bool pl_h5_adopt(pl_h5_writer *writer, const char *path, hid_t object);

#endif
