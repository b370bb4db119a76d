/* What the parts of the HDF5 reader share.
 *
 * Functions here record only the cause of a failure; the calls of reader.h add the file and the object. */
#ifndef PL_H5_READ_STATE_H
#define PL_H5_READ_STATE_H

#include "h5/driver.h"
#include "h5/filters.h"
#include "h5/read/reader.h"
#include "h5/types.h"

struct pl_h5_reader {
    plait_context *context;
    pl_inputs *inputs;
    bool distrust;
    const char *guarded_path; /* of the file that no other may refer to, or NULL */
    pl_identity guarded;

    /* These live as long as the reader. */
    pl_arena arena;
    pl_map types, specs; /* by their packed bytes */

    /* These go when they have outgrown their room: see pl_h5_reader_trim. */
    pl_map known_specs, known_attributes; /* by the header messages that HDF5 made them from */
    pl_arena known;                       /* the lists in `known_attributes` */
    pl_arena lent;                        /* the lists that HDF5 has just read */
    int visits;                           /* under way */
    int64_t largest_walk;                 /* in objects */
};

/* A container is one HDF5 file on disk: the one that was opened, or one that it refers to. */
typedef struct pl_h5_container {
    pl_h5_file *file;
    plait_context *context;
    int64_t number; /* in pl_inputs */
    int64_t size;
    int64_t base; /* the user block's size; addresses in the file count from here */
    int64_t root;
    hid_t id;      /* negative while it is closed to save memory */
    bool is_plain; /* its addresses and lengths are 8 bytes wide, and no structure is stale */
    bool parsable; /* whether plait may parse its metadata */
    int chunk_fanout, group_fanout, symbols_per_node;
    pl_h5_paths paths;
    pl_map type_paths; /* by address */
} pl_h5_container;

/* An object, by the address of its header. */
typedef struct pl_h5_place {
    pl_h5_container *container;
    int64_t address;
} pl_h5_place;

typedef PL_LIST(pl_chunk) pl_h5_chunks;

enum {
    PL_H5_MOST_SOURCE_FILTERS = 8
};

/* How a virtual dataset's sources are stored, at any depth. */
typedef struct pl_h5_source_storage {
    int filter_count;
    pl_filter filters[PL_H5_MOST_SOURCE_FILTERS]; /* the first of each kind */
    pl_h5_chunk_bounds chunks;                    /* of those that have filters */
} pl_h5_source_storage;

/* An open dataset. Opening one costs HDF5 more than a small read, so the last stays open. */
typedef struct pl_h5_held {
    pl_h5_place place; /* has no container if none is held */
    hid_t id;
} pl_h5_held;

struct pl_h5_file {
    pl_h5_reader *reader;
    plait_context *context;
    pl_h5_driver *driver;
    PL_LIST(pl_h5_container *) containers; /* the first is the one that was opened */
    pl_map container_by_number, number_by_identity;
    int open_containers;
    int64_t opening;           /* the number that the H5Fopen under way means, or -1 */
    pl_h5_container *referrer; /* of the virtual dataset whose sources HDF5 may look for */
    bool read_failed;          /* then the message names its file already */
    pl_map sound_virtuals;     /* places whose sources have been checked, to their place in `source_storage` */
    PL_LIST(pl_h5_source_storage) source_storage;
    int virtual_depth;
    bool confined;
    bool searching, met_guarded; /* see pl_h5_search_for_guarded */
    struct pl_h5_dataset *last_read;
    pl_h5_held held;
    pl_object last_found; /* without its path */
    pl_h5_place listed;   /* the last dataset with holes, and all its chunks */
    pl_h5_chunks listed_chunks;
    struct pl_h5_header *header; /* the last one parsed */
};

/* reader.c */

/* Ends the loan of attribute lists, unless a visit is under way, and keeps what is known of headers within its room. */
void pl_h5_reader_trim(pl_h5_reader *reader);

/* Reads bytes that lie in a file, and notes a failure for pl_h5_blame. */
plait_status pl_h5_fetch(pl_h5_file *file, int64_t number, int64_t offset, int64_t size, void *bytes);

/* Puts the file's name and `path` before a failure, if there is one, and returns the status. */
plait_status pl_h5_blame(pl_h5_file *file, const char *path);

/* container.c */

/* NULL on failure. The file owns it. */
pl_h5_container *pl_h5_container_get(pl_h5_file *file, int64_t number);
void pl_h5_container_destroy(pl_h5_container *container);

/* Negative on failure; the caller releases it. */
hid_t pl_h5_place_open(pl_h5_place place);

/* The dataset, open with HDF5's default cache until another is held; negative on failure. */
hid_t pl_h5_hold(pl_h5_place place);
/* Closes the one that is held, and takes over `next`, which may be zeroed. */
void pl_h5_replace_held(pl_h5_file *file, pl_h5_held next);

typedef struct pl_h5_status {
    H5O_type_t type;
    int64_t address, name_count;
} pl_h5_status;

bool pl_h5_status_of(plait_context *context, hid_t object, pl_h5_status *out);

/* links.c */

typedef enum pl_h5_link_kind {
    PL_H5_HARD,
    PL_H5_SOFT,
    PL_H5_EXTERNAL,
    PL_H5_CUSTOM
} pl_h5_link_kind;

typedef struct pl_h5_link {
    const char *name;
    pl_h5_link_kind kind;
    int64_t creation_order;
    int64_t address;       /* hard */
    const char *target;    /* soft, external */
    const char *file_name; /* external */
} pl_h5_link;

/* Starts zeroed. */
typedef struct pl_h5_links {
    pl_h5_link *items;
    int64_t count, capacity;
    pl_arena text;
} pl_h5_links;

/* Sorted by name. */
bool pl_h5_links_list(pl_h5_place group, pl_h5_links *out);
void pl_h5_links_clear(pl_h5_links *links);

/* Where a link or path ends, and the hard link by which it got there. */
typedef struct pl_h5_destination {
    pl_h5_place place, group;
    const char *name;
} pl_h5_destination;

/* Both are false, with no failure, if the way ends at nothing; behind an external link that is a failure. */
bool pl_h5_follow(pl_h5_place group, const pl_h5_link *link, pl_arena *arena, pl_h5_destination *out);
bool pl_h5_resolve(pl_h5_container *container, const char *path, pl_arena *arena, pl_h5_destination *out);

/* object.c */

extern const pl_attributes pl_h5_no_attributes;

/* Sets all of `out` but its path and creation order. */
bool pl_h5_describe(pl_h5_place place, bool attributes, pl_object *out);

/* Whether so many rows stay within the limit that pl_object states. */
bool pl_h5_rows_fit(const pl_spec *spec, uint64_t rows);

/* pl_h5_type_import, except that references in any file but the opened one are unsupported. Releases `stored`. */
const pl_type *pl_h5_type_in(pl_h5_container *container, pl_arena *arena, hid_t stored);

typedef struct pl_h5_extent {
    pl_space space;
    int rank;
    int64_t shape[PL_MAX_RANK];
    uint32_t unlimited;
} pl_h5_extent;

/* Checks that an array of this extent and element size fits in 62 bits. Releases `space`. */
bool pl_h5_extent_import(plait_context *context, hid_t space, int64_t element_size, pl_h5_extent *out);

/* attributes.c */

/* An open object's attributes, on loan, or NULL. `settings` is the object's creation property list. */
const pl_attributes *pl_h5_attributes_import(pl_h5_container *container, hid_t object, hid_t settings);
/* A copy for `known_attributes`, or NULL. */
const pl_attributes *pl_h5_attributes_keep(pl_h5_reader *reader, const pl_attributes *list);

/* sources.c */

/* Finds a file that `referrer` names as HDF5 would, trying the folders in the environment variable, and returns its
 * number; -1 with no failure if there is none. */
int64_t pl_h5_locate(pl_h5_container *referrer, const char *name, const char *variable);
/* The same for one of the names that HDF5 tries for a virtual source. */
int64_t pl_h5_locate_attempt(pl_h5_container *referrer, const char *name);

/* Valid until the next call; NULL on failure. */
const pl_h5_source_storage *pl_h5_check_virtual(pl_h5_place dataset, hid_t settings);
/* For a dataset that has been described. Zeros unless it or a source has chunks. */
pl_h5_chunk_bounds pl_h5_chunk_bounds_of(pl_h5_place dataset, const pl_spec *spec);

/* A dataset's bytes in external storage, in order. */
typedef struct pl_h5_segment {
    int64_t file, offset, size;
} pl_h5_segment;
typedef PL_LIST(pl_h5_segment) pl_h5_segments;

bool pl_h5_list_segments(pl_h5_container *container, hid_t settings, int64_t size, pl_h5_segments *out);

/* guard.c */

/* False, with a failure, for the guarded file. */
bool pl_h5_may_refer(pl_h5_file *file, int64_t device, int64_t inode);
/* During a search for the guarded file, forgets any failure that need not end it. */
void pl_h5_overlook(pl_h5_file *file);

/* values.c */

void pl_h5_forget_last_read(pl_h5_file *file);

#endif
