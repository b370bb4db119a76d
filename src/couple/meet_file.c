/* Meeting through files that only their owner can read.
 *
 * The server publishes NAME.contact with a random token. The client creates NAME.TOKEN.request, and the server renames
 * that to NAME.TOKEN.accepted. No server watches the token of a file from an earlier run. A client that gives up
 * removes its request, and the file system lets only one of the two, the removal or the renaming, succeed. */
#include "couple/meet.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADING "plait contact 1\n"

enum {
    TOKEN_DIGITS = 16,
    TERMS_DIGITS = 9, /* one for the transport, and the rest for its reach */
    CONTACT_SIZE = MPI_MAX_PORT_NAME + 64,
    ROOM_FOR_SUFFIX = 64
};

/* The contact file is the heading, then a line each for these. */
typedef struct contact {
    char token[TOKEN_DIGITS + 1];
    char terms[TERMS_DIGITS + 1];
    char port[MPI_MAX_PORT_NAME];
} contact;

typedef struct paths {
    char contact[PATH_MAX], draft[PATH_MAX], request[PATH_MAX], accepted[PATH_MAX];
} paths;

static void name_files(const plait_channel *channel, const char *token, paths *files) {
    (void)snprintf(files->contact, PATH_MAX, "%s.contact", channel->stem);
    (void)snprintf(files->draft, PATH_MAX, "%s.%s.draft", channel->stem, token);
    (void)snprintf(files->request, PATH_MAX, "%s.%s.request", channel->stem, token);
    (void)snprintf(files->accepted, PATH_MAX, "%s.%s.accepted", channel->stem, token);
}

/* Returns 0 or an errno value. */
static int write_private(const char *path, const char *text, ino_t *inode) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return errno;
    struct stat status = {0};
    errno = ENOSPC; /* what a short write means */
    int code = write(file, text, strlen(text)) == (ssize_t)strlen(text) && !fstat(file, &status) ? 0 : errno;
    if (close(file) && !code)
        code = errno;
    if (code)
        (void)unlink(path);
    *inode = status.st_ino;
    return code;
}

/* False unless the file is this user's and has something in it. */
static bool read_private(const char *path, char *text, size_t size) {
    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    struct stat status;
    ssize_t length = !fstat(file, &status) && status.st_uid == geteuid() ? read(file, text, size - 1) : 0;
    (void)close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static bool read_contact(const char *path, contact *found) {
    char text[CONTACT_SIZE];
    if (!read_private(path, text, sizeof text) || strncmp(text, HEADING, strlen(HEADING)) != 0)
        return false;
    const char *token = text + strlen(HEADING);
    if (strspn(token, "0123456789abcdef") != TOKEN_DIGITS || strlen(token) < TOKEN_DIGITS + TERMS_DIGITS + 2)
        return false;
    const char *terms = token + TOKEN_DIGITS + 1, *port = terms + TERMS_DIGITS + 1;
    (void)snprintf(found->token, sizeof found->token, "%.*s", TOKEN_DIGITS, token);
    (void)snprintf(found->terms, sizeof found->terms, "%.*s", TERMS_DIGITS, terms);
    (void)snprintf(found->port, sizeof found->port, "%.*s", (int)strcspn(port, "\n"), port);
    return true;
}

/* Equal for programs that MPI can connect. Open MPI 4 reaches only its own launcher's unless it has an ompi-server, and
 * then fails the client while leaving the server in MPI_Comm_accept for ever. */
static uint32_t mpi_reach(void) {
    const char *reach = getenv("OMPI_MCA_pmix_server_uri") ? "ompi-server" : getenv("OMPI_MCA_orte_hnp_uri");
    return reach ? libdeflate_crc32(0, reach, strlen(reach)) : 0;
}

static const char *own_terms(const plait_channel *channel, char terms[TERMS_DIGITS + 1]) {
    plait_transport transport = channel->options.transport;
    (void)snprintf(terms, TERMS_DIGITS + 1, "%c%08" PRIx32, '0' + transport,
                   transport == PLAIT_TRANSPORT_MPI ? mpi_reach() : 0);
    return terms;
}

static void compare_terms(plait_channel *channel, const char *theirs) {
    static const char *const names[] = {"MPI", "BP4", "BP5", "SST"};
    char terms[TERMS_DIGITS + 1];
    unsigned other = (unsigned)(theirs[0] - '0');
    if (other != channel->options.transport)
        pl_fail(channel->context, PLAIT_ERROR_MISMATCH, "the %s uses the %s transport, but the %s uses %s",
                pl_role(channel->server), names[channel->options.transport], pl_peer(channel),
                other <= PLAIT_TRANSPORT_SST ? names[other] : "an unknown one");
    if (strcmp(theirs, own_terms(channel, terms)) != 0)
        pl_fail(channel->context, PLAIT_ERROR_MPI,
                "Open MPI 4 connects separate launches only if both are started with `mpiexec --ompi-server`");
}

static bool publish(plait_channel *channel, const char *token, const char *port, const paths *files) {
    char text[CONTACT_SIZE], terms[TERMS_DIGITS + 1];
    (void)snprintf(text, sizeof text, HEADING "%s\n%s\n%s\n", token, own_terms(channel, terms), port);
    ino_t inode = 0;
    int code = write_private(files->draft, text, &inode);
    if (!code && rename(files->draft, files->contact)) {
        code = errno;
        (void)unlink(files->draft);
    }
    if (code)
        pl_fail_errno(channel->context, code, "cannot write %s", files->contact);
    return !code;
}

static void serve(plait_channel *channel, const char *port) {
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) != sizeof random) {
        pl_fail_errno(channel->context, errno, "cannot draw a random token");
        return;
    }
    char token[TOKEN_DIGITS + 1], request[TERMS_DIGITS + 1];
    (void)snprintf(token, sizeof token, "%016" PRIx64, random);
    paths files;
    name_files(channel, token, &files);
    if (!publish(channel, token, port, &files))
        return;
    bool met = false;
    do
        met = read_private(files.request, request, sizeof request) && !rename(files.request, files.accepted);
    while (!met && pl_channel_pause(channel));
    contact current;
    if (read_contact(files.contact, &current) && !strcmp(current.token, token))
        (void)unlink(files.contact);
    if (met) {
        compare_terms(channel, request);
    } else {
        pl_channel_time_out(channel, "come");
        pl_fail_prefix(channel->context, "%s", files.contact);
    }
}

/* The inode tells this client's request from that of another which wants the same channel. */
static bool accepted(const paths *files, ino_t inode) {
    struct stat status;
    return !lstat(files->accepted, &status) && status.st_ino == inode;
}

/* Waits for as long as the contact file keeps its token. */
static bool request_channel(plait_channel *channel, const contact *offer) {
    paths files;
    name_files(channel, offer->token, &files);
    ino_t inode = 0;
    char terms[TERMS_DIGITS + 1];
    int code = write_private(files.request, own_terms(channel, terms), &inode);
    if (code) {
        if (code != EEXIST)
            pl_fail_errno(channel->context, code, "cannot write %s", files.request);
        return false;
    }
    contact current;
    while (!accepted(&files, inode) && read_contact(files.contact, &current) && !strcmp(current.token, offer->token) &&
           pl_channel_pause(channel))
        continue;
    if (!accepted(&files, inode))
        (void)unlink(files.request);
    if (!accepted(&files, inode))
        return false;
    (void)unlink(files.accepted);
    return true;
}

static void visit(plait_channel *channel, char *port) {
    paths files;
    name_files(channel, "", &files);
    contact offer;
    do {
        if (read_contact(files.contact, &offer) && request_channel(channel, &offer)) {
            memcpy(port, offer.port, sizeof offer.port);
            compare_terms(channel, offer.terms);
            return;
        }
    } while (pl_ok(channel->context) && pl_channel_pause(channel));
    if (!pl_ok(channel->context))
        return;
    pl_channel_time_out(channel, "come");
    pl_fail_prefix(channel->context, "%s %s", files.contact,
                   access(files.contact, F_OK) ? "is missing" : "is left from an earlier run, or another user's");
}

void pl_meet_by_file(plait_channel *channel, char port[MPI_MAX_PORT_NAME]) {
    if (strlen(channel->stem) > PATH_MAX - ROOM_FOR_SUFFIX)
        pl_fail(channel->context, PLAIT_ERROR_LIMIT, "the folder's path is too long");
    else if (channel->server)
        serve(channel, port);
    else
        visit(channel, port);
}
