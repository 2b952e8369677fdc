#include "io/output.h"

#include "base/crypto.h"
#include "io/access.h"
#include "io/descriptor.h"
#include "io/remote/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { BUFFER_SIZE = 64 << 10, SYNC_STEP = 8 << 20 };

struct ScorpOutput {
    const char *name;      // for messages
    const char *path;      // with links followed
    const char *temporary; // absent if the output is direct, or once it is committed
    int descriptor;        // -1 while paused
    char *buffer;
    size_t buffered;
    uint64_t size;
    bool durable;
    uint64_t unsynced;         // bytes that the disk has not been asked to take
    ScorpRemoteOutput *remote; // does the work if the path is a URL
};

struct ScorpOutputFolder {
    const char *name, *path, *temporary;
    ScorpFolderMode mode;
    ScorpArena *arena;
    ScorpEntries old_files; // of a URL, which has no temporary folder
    SCORP_ARRAY(const char *) files;
};

const char *scorp_output_unique_name(ScorpContext *cx) {
    uint64_t bits;
    TRY(scorp_random_bytes(cx, &bits, sizeof bits));
    return scorp_format(cx, "%016" PRIx64, bits);
}

// Renaming over a link would replace the link, not what it points to.
static const char *follow_links(ScorpContext *cx, const char *path) {
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        path = resolved;
    return scorp_copy(cx, path, strlen(path));
}

static const char *name_beside(ScorpContext *cx, const char *path) {
    size_t size = strlen(path);
    while (size && path[size - 1] == '/')
        size--;
    while (size && path[size - 1] != '/')
        size--;
    return scorp_format(cx, "%.*s.scorp-%s.tmp", (int)size, path,
                        TRY(scorp_output_unique_name(cx)));
}

// ---- Files

// The process's own descriptor that the path names, or -1. Opened anew, a file that the shell
// redirected it to would be written from its start.
static int standard_descriptor(const char *path) {
    return strcmp(path, "/dev/stdout") == 0   ? STDOUT_FILENO
           : strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO
                                              : -1;
}

// Whether the path is a pipe, a device or /dev/stdout. These are written directly, so what has
// been written cannot be taken back.
static bool is_written_directly(const char *path) {
    struct stat status;
    return standard_descriptor(path) >= 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static void abandon_file(void *data) {
    ScorpOutput *output = data;
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->temporary)
        unlink(output->temporary);
    scorp_block_free(output->buffer);
}

// What the old file's group might do is not given to another group.
static void pass_on_rights(int descriptor, const struct stat *old) {
    bool has_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                     fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    fchmod(descriptor, old->st_mode & (has_group ? 0777 : 0707));
}

static ScorpOutput *create_file(ScorpContext *cx, const char *name, const char *path) {
    ScorpOutput *output = NEW(cx, ScorpOutput);
    *output = (ScorpOutput){name, TRY(follow_links(cx, path)), .descriptor = -1};
    TRY(scorp_defer(cx, abandon_file, output));
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (standard_descriptor(path) >= 0) {
        output->descriptor = fcntl(standard_descriptor(path), F_DUPFD_CLOEXEC, 0);
    } else if (is_written_directly(path)) {
        // A named pipe cannot be opened until it has a reader.
        while ((output->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK)) < 0 &&
               errno == ENXIO && exists && S_ISFIFO(old.st_mode))
            TRY(scorp_await_descriptor(cx, -1, 0));
    } else if (!exists || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0) {
        const char *temporary = TRY(name_beside(cx, output->path));
        output->descriptor =
            open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
        if (output->descriptor >= 0)
            output->temporary = temporary;
        output->durable = exists;
        if (output->descriptor >= 0 && exists)
            pass_on_rights(output->descriptor, &old);
    }
    TRY(output->descriptor >= 0 || scorp_file_error(cx, "write", name));
    return output;
}

static ScorpOutput *create_remote(ScorpContext *cx, const char *url) {
    ScorpOutput *output = NEW(cx, ScorpOutput);
    output->remote = TRY(scorp_remote_create(cx, url));
    return output;
}

ScorpOutput *scorp_output_create(ScorpContext *cx, const char *path) {
    TRY(scorp_access_check(cx, path, SCORP_USE_WRITE));
    return scorp_is_url(path) ? create_remote(cx, path) : create_file(cx, path, path);
}

static bool write_all(ScorpContext *cx, ScorpOutput *output, const char *data, size_t size) {
    if (size && output->descriptor < 0)
        output->descriptor = open(output->temporary, O_WRONLY | O_APPEND | O_CLOEXEC);
    while (size) {
        ssize_t written =
            output->descriptor < 0 ? -1 : scorp_write_quietly(output->descriptor, data, size, -1);
        if (written < 0 && errno == EAGAIN)
            TRY(scorp_await_descriptor(cx, output->descriptor, POLLOUT));
        else if (written < 0 && errno != EINTR)
            return scorp_file_error(cx, "write", output->name);
        data += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
        output->unsynced += (size_t)MAX(written, 0);
        TRY(scorp_keep_going(cx));
    }
    // The disk works while more is made, so that publishing has little to wait for.
    if (output->durable && output->unsynced >= SYNC_STEP) {
        output->unsynced = 0;
        sync_file_range(output->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    return true;
}

static bool flush(ScorpContext *cx, ScorpOutput *output) {
    size_t size = output->buffered;
    output->buffered = 0;
    return write_all(cx, output, output->buffer, size);
}

bool scorp_output_write(ScorpContext *cx, ScorpOutput *output, const void *data, size_t size) {
    output->size += size;
    if (output->remote)
        return scorp_remote_write(cx, output->remote, data, size);
    if (output->buffered + size > BUFFER_SIZE)
        TRY(flush(cx, output));
    if (size == 0 || size > BUFFER_SIZE)
        return write_all(cx, output, data, size);
    if (!output->buffer)
        output->buffer = TRY(scorp_block_alloc(cx, BUFFER_SIZE));
    memcpy(output->buffer + output->buffered, data, size);
    output->buffered += size;
    return true;
}

uint64_t scorp_output_size(const ScorpOutput *output) {
    return output->size;
}

bool scorp_output_pause(ScorpContext *cx, ScorpOutput *output) {
    if (output->remote)
        return true;
    TRY(flush(cx, output));
    scorp_block_free(output->buffer);
    output->buffer = NULL;
    int descriptor = output->descriptor;
    if (!output->temporary || descriptor < 0)
        return true;
    output->descriptor = -1;
    return close(descriptor) == 0 || scorp_file_error(cx, "write", output->name);
}

// Before a file takes the place of another, lest a crash leave neither.
static bool await_disk(ScorpContext *cx, const char *path, const char *name) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    bool synced =
        (descriptor >= 0 && fdatasync(descriptor) == 0) || scorp_file_error(cx, "write", name);
    if (descriptor >= 0)
        close(descriptor);
    return synced;
}

bool scorp_output_commit(ScorpContext *cx, ScorpOutput *output) {
    if (output->remote)
        return scorp_remote_publish(cx, output->remote, true, &(bool){0});
    TRY(scorp_output_pause(cx, output));
    if (output->temporary && access(output->path, F_OK) == 0)
        TRY(await_disk(cx, output->temporary, output->name));
    if (output->temporary && rename(output->temporary, output->path) != 0)
        return scorp_file_error(cx, "write", output->name);
    output->temporary = NULL;
    return true;
}

ScorpOutput *scorp_output_create_durable(ScorpContext *cx, const char *path) {
    TRY(scorp_access_check(cx, path, SCORP_USE_CHANGE_TABLE));
    if (scorp_is_url(path))
        return create_remote(cx, path);
    ScorpOutput *output = NEW(cx, ScorpOutput);
    *output = (ScorpOutput){path, path, TRY(name_beside(cx, path)), -1, .durable = true};
    TRY(scorp_defer(cx, abandon_file, output));
    output->descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    TRY(output->descriptor >= 0 || scorp_file_error(cx, "write", path));
    return output;
}

bool scorp_output_publish(ScorpContext *cx, ScorpOutput *output, bool replace, bool *taken) {
    if (output->remote)
        return scorp_remote_publish(cx, output->remote, replace, taken);
    *taken = false;
    TRY(flush(cx, output));
    // The system's own clock for files is too coarse to tell this one from another just before it.
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    utimensat(AT_FDCWD, output->temporary, (struct timespec[]){now, now}, 0);
    if (output->descriptor >= 0 && fdatasync(output->descriptor) != 0)
        return scorp_file_error(cx, "write", output->name);
    TRY(scorp_output_pause(cx, output));
    if (renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path,
                  replace ? 0 : RENAME_NOREPLACE) == 0)
        output->temporary = NULL;
    else if (errno != EINVAL || link(output->temporary, output->path) != 0) // as on NFS
        return (*taken = errno == EEXIST) || scorp_file_error(cx, "write", output->name);
    return scorp_store_sync_name(cx, output->path);
}

// ---- Folders

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_temporary_folder(void *data) {
    nftw(((ScorpOutputFolder *)data)->temporary, remove_entry, 16,
         FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool check_folder(ScorpContext *cx, const ScorpOutputFolder *folder) {
    ScorpEntries entries;
    ScorpEntryFacts facts;
    TRY(scorp_store_look_up(cx, folder->path, &facts));
    errno = ENOTDIR;
    if (facts.kind != SCORP_ENTRY_FOLDER)
        return !facts.kind || scorp_file_error(cx, "write to the folder", folder->name);
    TRY(scorp_store_list(cx, folder->path, NULL, &entries));
    bool empty = !entries.count, foreign = false;
    FOR_EACH (entry, entries)
        foreign |= !strchr(entry->name, '=');
    if (!empty && folder->mode == SCORP_FOLDER_REFUSE) {
        scorp_error_set(cx->err, SCORP_ERR_IO, -1, "the folder \"%s\" is not empty", folder->name);
        FAIL_WITH_HINT(cx, "Add the option OVERWRITE to replace it, or APPEND to add to it.");
    }
    if (foreign && folder->mode == SCORP_FOLDER_REPLACE) {
        scorp_error_set(cx->err, SCORP_ERR_IO, -1,
                        "the folder \"%s\" holds more than partitions, so it is not replaced",
                        folder->name);
        FAIL_WITH_HINT(cx, "Remove it yourself, or write to another folder.");
    }
    return true;
}

static bool note_old_files(ScorpContext *cx, ScorpOutputFolder *folder, const char *below) {
    ScorpEntries entries;
    TRY(scorp_remote_list(cx, TRY(scorp_format(cx, "%s/%s", folder->path, below)), NULL, true,
                          &entries));
    FOR_EACH (entry, entries) {
        bool is_folder = entry->kind == SCORP_ENTRY_FOLDER;
        const char *name =
            TRY(scorp_format(cx, "%s%s%s", below, entry->name, is_folder ? "/" : ""));
        if (is_folder)
            TRY(note_old_files(cx, folder, name));
        PUSH(cx, folder->old_files, (ScorpEntry){name, entry->kind});
    }
    return true;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// The new files have their names by now. A folder comes after its files, and goes if it is empty.
static bool remove_old_files(ScorpContext *cx, ScorpOutputFolder *folder) {
    size_t count = folder->files.count;
    if (count)
        qsort(folder->files.items, count, sizeof(char *), by_text);
    FOR_EACH (old, folder->old_files)
        if (!count || !bsearch(&old->name, folder->files.items, count, sizeof(char *), by_text))
            TRY(scorp_store_remove(cx, TRY(scorp_format(cx, "%s/%s", folder->path, old->name))));
    return true;
}

ScorpOutputFolder *scorp_output_folder_create(ScorpContext *cx, const char *path,
                                              ScorpFolderMode mode) {
    TRY(scorp_access_check(cx, path, SCORP_USE_WRITE));
    ScorpOutputFolder *folder = NEW(cx, ScorpOutputFolder);
    *folder =
        (ScorpOutputFolder){path, TRY(follow_links(cx, path)), .mode = mode, .arena = cx->arena};
    TRY(check_folder(cx, folder));
    if (scorp_is_url(path)) {
        folder->path = TRY(scorp_access_root(cx, path));
        return mode != SCORP_FOLDER_REPLACE || note_old_files(cx, folder, "") ? folder : NULL;
    }
    folder->temporary = TRY(name_beside(cx, folder->path));
    struct stat old;
    bool exists = stat(folder->path, &old) == 0;
    TRY(mkdir(folder->temporary, 0777) == 0 || scorp_file_error(cx, "make the folder", path));
    if (exists)
        chmod(folder->temporary, (old.st_mode & 07777) | S_IRWXU);
    TRY(scorp_defer(cx, remove_temporary_folder, folder));
    return folder;
}

// Returns <root>/<path>, having made the folders on the way.
static const char *make_way(ScorpContext *cx, const ScorpOutputFolder *folder, const char *root,
                            const char *path) {
    char *whole = TRY(scorp_format(cx, "%s/%s", root, path));
    for (char *slash = whole + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        if (mkdir(whole, 0777) != 0 && errno != EEXIST)
            TRY(scorp_file_error(cx, "make a partition in", folder->name));
    }
    return whole;
}

ScorpOutput *scorp_output_folder_add(ScorpContext *cx, ScorpOutputFolder *folder,
                                     const char *path) {
    ScorpContext *lasting = IN_ARENA(cx, folder->arena);
    PUSH(lasting, folder->files, TRY(scorp_copy(lasting, path, strlen(path))));
    const char *final = TRY(scorp_format(cx, "%s/%s", folder->path, path));
    TRY(scorp_access_check(cx, final, SCORP_USE_WRITE));
    if (!folder->temporary)
        return create_remote(cx, final);
    return create_file(cx, TRY(scorp_format(cx, "%s/%s", folder->name, path)),
                       TRY(make_way(cx, folder, folder->temporary, path)));
}

bool scorp_output_folder_commit(ScorpContext *cx, ScorpOutputFolder *folder) {
    if (!folder->temporary)
        return remove_old_files(cx, folder);
    TRY(check_folder(cx, folder));
    if (rename(folder->temporary, folder->path) == 0)
        return true;
    if ((errno != ENOTEMPTY && errno != EEXIST) || folder->mode == SCORP_FOLDER_REFUSE)
        return scorp_file_error(cx, "write to the folder", folder->name);
    FOR_EACH (path, folder->files) {
        const char *to = TRY(scorp_format(cx, "%s/%s", folder->path, *path));
        if (folder->mode == SCORP_FOLDER_REPLACE || access(to, F_OK) == 0)
            TRY(await_disk(cx, TRY(scorp_format(cx, "%s/%s", folder->temporary, *path)), to));
    }
    // The old folder takes the temporary name, and so is removed with the arena.
    if (folder->mode == SCORP_FOLDER_REPLACE)
        return renameat2(AT_FDCWD, folder->temporary, AT_FDCWD, folder->path, RENAME_EXCHANGE) ==
                   0 ||
               scorp_file_error(cx, "replace the folder", folder->name);
    FOR_EACH (path, folder->files) // first what is likelier to fail
        TRY(make_way(cx, folder, folder->path, *path));
    FOR_EACH (path, folder->files) {
        const char *to = TRY(scorp_format(cx, "%s/%s", folder->path, *path));
        if (rename(TRY(scorp_format(cx, "%s/%s", folder->temporary, *path)), to) != 0)
            return scorp_file_error(cx, "write", to);
    }
    return true;
}
