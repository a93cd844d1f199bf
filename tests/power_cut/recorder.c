/* Preloaded, it appends to the file POWER_CUT_RECORD each change and sync under the folder POWER_CUT_DISK.
 * A call and its entry share one lock, so the record has the true order, across threads and processes.
 * record.py reads the entries, and notices a change that took another way than these functions. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static const char *disk, *record;
/* The process is killed when this many syncs of folders have begun. */
static long fatal_sync, syncs;
/* A sync of the folder with this path starts late, so that other threads get to see what it has yet to save. */
static const char *slow_folder;
enum { DELAY_MICROSECONDS = 100000 };

__attribute__((constructor)) static void start(void) {
    disk = getenv("POWER_CUT_DISK");
    record = getenv("POWER_CUT_RECORD");
    const char *number = getenv("POWER_CUT_KILL_AT");
    slow_folder = getenv("POWER_CUT_SLOW");
    fatal_sync = number ? atol(number) : 0;
}

/* The rest of an absolute path, or NULL if it is not on the disk. */
static const char *on_disk(const char *path) {
    if (!disk || strncmp(path, disk, strlen(disk))) return NULL;
    path += strlen(disk);
    return *path == '/' ? path + 1 : *path ? NULL : path;
}

static const char *name_of(int fd, char path[PATH_MAX]) {
    char link[32];
    int before = errno;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = 0;
    errno = before;
    return on_disk(path);
}

static struct stat status_of(int fd) {
    struct stat status;
    if (fstat(fd, &status)) abort();
    return status;
}

static int lock(void) {
    int log = (int)syscall(SYS_openat, AT_FDCWD, record, O_WRONLY | O_APPEND | O_CLOEXEC);
    while (flock(log, LOCK_EX))
        if (errno != EINTR) abort();
    return log;
}

struct entry {
    const char *kind, *path, *target;
    unsigned long inode;
    long offset, length;
    const void *data;
};

/* Gives the lock up and passes `result` on. A call that failed leaves no entry. */
static long finish(int log, long result, struct entry entry) {
    int error = errno;
    if (result >= 0) {
        if (dprintf(log, "%s\t%s\t%s\t%lu\t%ld\t%ld\n", entry.kind, entry.path, entry.target ? entry.target : "",
                    entry.inode, entry.offset, entry.length) < 0)
            abort();
        if (entry.length && syscall(SYS_write, log, entry.data, entry.length) != entry.length) abort();
    }
    flock(log, LOCK_UN);
    close(log);
    errno = error;
    return result;
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (!(flags & (O_CREAT | O_TRUNC)) || !on_disk(path)) return REAL(open64)(path, flags, mode);
    int log = lock();
    const char *kind = access(path, F_OK) ? "create" : "overwrite";
    int fd = REAL(open64)(path, flags, mode);
    unsigned long inode = fd < 0 ? 0 : status_of(fd).st_ino;
    return (int)finish(log, fd, (struct entry){.kind = kind, .path = on_disk(path), .inode = inode});
}

ssize_t write(int fd, const void *data, size_t length) {
    char path[PATH_MAX];
    struct entry entry = {.kind = "write", .path = name_of(fd, path), .data = data};
    if (!entry.path) return REAL(write)(fd, data, length);
    int log = lock();
    entry.inode = status_of(fd).st_ino;
    entry.offset = lseek(fd, 0, SEEK_CUR);
    entry.length = REAL(write)(fd, data, length);
    return finish(log, entry.length, entry);
}

int fsync(int fd) {
    char path[PATH_MAX];
    struct entry entry = {.kind = "sync", .path = name_of(fd, path)};
    if (!entry.path) return REAL(fsync)(fd);
    if (slow_folder && !strcmp(entry.path, slow_folder)) usleep(DELAY_MICROSECONDS);
    int log = lock();
    if (S_ISDIR(status_of(fd).st_mode) && ++syncs == fatal_sync) raise(SIGKILL);
    entry.inode = status_of(fd).st_ino;
    return (int)finish(log, REAL(fsync)(fd), entry);
}

int mkdir(const char *path, mode_t mode) {
    if (!on_disk(path)) return REAL(mkdir)(path, mode);
    int log = lock(), result = REAL(mkdir)(path, mode);
    struct stat status = {0};
    if (!result && stat(path, &status)) abort();
    return (int)finish(log, result, (struct entry){.kind = "mkdir", .path = on_disk(path), .inode = status.st_ino});
}

int unlink(const char *path) {
    if (!on_disk(path)) return REAL(unlink)(path);
    int log = lock();
    return (int)finish(log, REAL(unlink)(path), (struct entry){.kind = "unlink", .path = on_disk(path)});
}

int rename(const char *from, const char *to) {
    struct entry entry = {.kind = "rename", .path = on_disk(from), .target = on_disk(to)};
    if (!entry.path || !entry.target) return REAL(rename)(from, to);
    int log = lock();
    return (int)finish(log, REAL(rename)(from, to), entry);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    struct entry entry = {.kind = "link", .path = on_disk(from), .target = on_disk(to)};
    if (!entry.path || !entry.target) return REAL(linkat)(from_folder, from, to_folder, to, flags);
    int log = lock();
    return (int)finish(log, REAL(linkat)(from_folder, from, to_folder, to, flags), entry);
}
