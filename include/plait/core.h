/* The context that every other part of plait works in, and the conventions that all parts share.
 *
 * A call marked "Collective" is made by every rank of the context, in the same order, and returns the same status and
 * message on all of them. Ranks that make different calls, or disagree on an argument that must match, get
 * PLAIT_ERROR_MISMATCH. Exchanges do this only on request: see plait/exchange.h.
 *
 * Option and result structs that you allocate start with their own size, and zero in any option means its default:
 *
 *     plait_options options = {.size = sizeof options, .threads = 4};
 *
 * Flags are ints. Lists of texts in options end with NULL.
 * Results come last in an argument list. Destroy calls accept NULL and never wait for other ranks; destroy a handle
 * before its context. plait never prints or exits. Call it from the thread that initialised MPI, at
 * MPI_THREAD_FUNNELED or above; its own threads call neither MPI nor HDF5. */
#ifndef PLAIT_CORE_H
#define PLAIT_CORE_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#define PLAIT_VERSION_MAJOR 1
#define PLAIT_VERSION_MINOR 1
#define PLAIT_VERSION_PATCH 0

#define PLAIT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add codes: treat an unknown one as a failure. */
typedef enum plait_status {
    PLAIT_OK = 0,
    PLAIT_ERROR_ARGUMENT = 1,     /* the call itself is wrong */
    PLAIT_ERROR_MISMATCH = 2,     /* ranks or coupled programs disagree on a call */
    PLAIT_ERROR_MEMORY = 3,       /* an allocation failed */
    PLAIT_ERROR_IO = 4,           /* a read, write or sync failed or fell short */
    PLAIT_ERROR_NOT_FOUND = 5,    /* no such file, dataset or record */
    PLAIT_ERROR_EXISTS = 6,       /* the call would replace something, and was not told to */
    PLAIT_ERROR_LOCKED = 7,       /* another program holds the file */
    PLAIT_ERROR_FORMAT = 8,       /* a file is damaged or of another format */
    PLAIT_ERROR_DATA = 9,         /* sound data that does not fit the request, or differs from what it should be */
    PLAIT_ERROR_UNSUPPORTED = 10, /* this build or release cannot do it */
    PLAIT_ERROR_LIMIT = 11,       /* a size overflows or passes a stated limit */
    PLAIT_ERROR_MPI = 12,         /* MPI failed; the context is unusable, except as plait/couple.h says */
    PLAIT_ERROR_TIMEOUT = 13,     /* a deadline passed; see plait/couple.h for what stays usable */
    PLAIT_ERROR_CANCELLED = 14    /* the progress callback asked to stop */
} plait_status;

/* Element types, in the machine's byte order. */
typedef enum plait_type {
    PLAIT_TYPE_STORED = 0, /* whatever the file holds, unconverted */
    PLAIT_TYPE_INT8 = 1,
    PLAIT_TYPE_INT16 = 2,
    PLAIT_TYPE_INT32 = 3,
    PLAIT_TYPE_INT64 = 4,
    PLAIT_TYPE_UINT8 = 5,
    PLAIT_TYPE_UINT16 = 6,
    PLAIT_TYPE_UINT32 = 7,
    PLAIT_TYPE_UINT64 = 8,
    PLAIT_TYPE_FLOAT32 = 9,
    PLAIT_TYPE_FLOAT64 = 10,
    PLAIT_TYPE_LONG_DOUBLE = 11,
    PLAIT_TYPE_COMPLEX128 = 12, /* two doubles */
    PLAIT_TYPE_STRING = 13,     /* a pointer to NUL-terminated text */
    PLAIT_TYPE_BOOL = 14,       /* one byte, 0 or 1 */
    PLAIT_TYPE_FLOAT16 = 15,    /* IEEE 754's half precision */
    PLAIT_TYPE_COMPLEX64 = 16,  /* two floats */
    PLAIT_TYPE_SEQUENCE = 32,   /* a plait_sequence of whatever the file holds, unconverted */
    PLAIT_TYPE_LAST = INT32_MAX /* no type: it gives C++ the range of those from plait/datatype.h */
} plait_type;

/* A plait_sequence whose items have a numeric type, or a defined one that holds no pointers. */
#define PLAIT_TYPE_SEQUENCE_OF(type) ((plait_type)((int)PLAIT_TYPE_SEQUENCE + (int)(type)))

/* One element of a ragged dataset: what HDF5 calls a variable-length sequence. */
typedef struct plait_sequence {
    int64_t count;
    const void *items; /* may be NULL if there are none */
} plait_sequence;

typedef enum plait_compression {
    PLAIT_COMPRESSION_DEFAULT = 0, /* as the inputs are; gzip where they differ, or there are none */
    PLAIT_COMPRESSION_NONE = 1,
    PLAIT_COMPRESSION_GZIP = 2,
    PLAIT_COMPRESSION_ZSTD = 3 /* readers need a plugin; unsupported in a build without libzstd */
} plait_compression;

typedef enum plait_io {
    PLAIT_IO_AUTO = 0, /* MPI-IO if there are hints or several nodes, else POSIX */
    PLAIT_IO_POSIX = 1,
    PLAIT_IO_MPIIO = 2
} plait_io;

typedef struct plait_options {
    size_t size;
    int64_t memory;  /* bytes of scratch memory on this rank; default 256 MiB, at least 1 MiB; the least rank's holds */
    int threads;     /* default: OMP_NUM_THREADS, or this rank's share of its cores and of its cgroup's CPU quota */
    plait_io io;     /* must match */
    void *user_data; /* handed to the callbacks, which run on the calling thread */
    /* Receives each warning once, on rank 0. */
    void (*warning)(void *user_data, const char *message);
    /* Reports a long job on every rank: `done` of `total` bytes over all ranks. Return nonzero on any rank to cancel.
     * A report may be repeated, and `total` is 0 if it is only a chance to cancel. Two phases count no bytes, and tell
     * a program when to stop dying of signals and cancel instead: "update" comes before an HDF5 file is changed in
     * place, and "commit" before a change to one stands. In "check" a change in place is read back, and a cancel still
     * undoes it; plait_verify reports that phase too, for rows that it does not count. */
    int (*progress)(void *user_data, const char *phase, int64_t done, int64_t total);
    /* Names a temporary file as it appears (`exists` is 1) and goes (0), for a signal handler that removes it. */
    void (*temporary_file)(void *user_data, const char *path, int exists);
    /* MPI-IO hints as "KEY=VALUE", for every file that is written and has none of its own. Must match; not kept.
     * Where they cannot act, on POSIX or in a local context, they cause one warning. */
    const char *const *hints;
    /* How messages name options and calls. Default: as these headers do. A program with other names for them lists
     * "NAME=TEXT", where NAME is what the `plait` command says, such as --force or `plait key add` with its quotes, and
     * TEXT has no percent sign. What is not listed stays as the command says it, but that NAME "--" stands for the
     * dashes of every such option. Must match, and stay valid as long as the context. */
    const char *const *spellings;
} plait_options;

/* What this rank has done since the context was created. */
typedef struct plait_statistics {
    size_t size;
    int64_t reads, bytes_read;
    int64_t writes, bytes_written;
    int64_t syncs;
    int64_t messages, bytes_sent;
    int64_t collectives;
} plait_statistics;

typedef struct plait_context plait_context;

/* Collective over `comm`, which is duplicated and must not be an intercommunicator. `options` may be NULL.
 * A failure still returns a context, good only for its message and for plait_context_destroy. */
PLAIT_API plait_status plait_context_create(MPI_Comm comm, const plait_options *options, plait_context **out);

/* A context of this process alone, which makes no MPI call, so MPI need not be initialised. It is like one on
 * MPI_COMM_SELF, but reaches files through POSIX whatever `io` says, and calls that take a communicator fail with
 * PLAIT_ERROR_UNSUPPORTED. */
PLAIT_API plait_status plait_context_create_local(const plait_options *options, plait_context **out);

/* Whether the environment shows that this process is not one task of several: it has no launcher, or one that started
 * a single task. 0 if the launcher does not say how many. Makes no MPI call. */
PLAIT_API int plait_launched_alone(void);

/* Given the size of MPI_COMM_WORLD: NULL, or a message if that is 1 although the launcher started several tasks, as
 * the launcher of another MPI does. The message is valid until this thread's next call. */
PLAIT_API const char *plait_launch_error(int world_size);

/* Collective. Lets a step of your own fail on every rank or on none, as plait's calls do. Returns the `status` of the
 * lowest rank whose status is not PLAIT_OK, and makes that rank's `message` the context's error. If there is none,
 * `match` must be the same text on all ranks. Both texts may be NULL. */
PLAIT_API plait_status plait_context_agree(plait_context *context, plait_status status, const char *message,
                                           const char *match);

/* Not collective. Why the last call on this context or its handles failed, or "". Valid until the next call. */
PLAIT_API const char *plait_context_error(const plait_context *context);

/* Not collective. Set `out->size` first. */
PLAIT_API void plait_context_statistics(const plait_context *context, plait_statistics *out);

/* Not collective. */
PLAIT_API void plait_context_destroy(plait_context *context);

/* Bytes in one element; 0 for PLAIT_TYPE_STORED or an unknown type. */
PLAIT_API size_t plait_type_size(plait_type type);

/* Splits `count` items into `parts` blocks, of which the first count % parts hold one more, and returns where block
 * `part` starts. `part` may equal `parts`, which gives `count`. */
PLAIT_API int64_t plait_block_start(int64_t count, int parts, int part);

/* The release of the library that is loaded, such as "1.1.0". */
PLAIT_API const char *plait_version(void);

/* The libraries that plait works with, for people to read: a line each for HDF5, MPI and the codecs' libraries, ending
 * in a newline. The text is never freed. MPI need not be initialised. */
PLAIT_API const char *plait_dependencies(void);

#ifdef __cplusplus
}
#endif
#endif
