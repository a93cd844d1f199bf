/* SlateDB for C and C++: durable transactions on an object store.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * These rules hold for every call, here and in the headers beside this one.
 *
 * Errors are owned. A call returns a status. On any status but SLATEDB_OK,
 * SLATEDB_NOT_FOUND included, *out_err receives an error that the caller frees
 * with slatedb_error_free. On SLATEDB_OK it is set to NULL. out_err may itself be
 * NULL. A failed call sets its other outputs to NULL or zero.
 *
 * There is no "last error" call, and there must never be one. Commit, rollback
 * and scan close destroy their handle, so a failure has no handle to leave a
 * message on; and a message kept on the database would be shared by every thread.
 *
 * Some calls consume their handle, whether they succeed or fail: close, commit,
 * rollback and scan close. A transaction that failed to commit cannot be tried
 * again, so a handle that outlived its commit could only be misused. There is no
 * slatedb_txn_free, and a second use is a use-after-free. The library does not
 * absorb it, so that a sanitizer can show you the bug. Clear your own pointer
 * before you look at the status:
 *
 *     slatedb_txn_t *ending = self->txn;
 *     self->txn = NULL;
 *     int status = slatedb_txn_commit(ending, &err);
 *
 * Handles may be released in any order. A transaction or scan whose database is
 * closed, and a scan whose transaction has ended, answers SLATEDB_INVALID and
 * must still be released.
 *
 * Threads. A database handle is safe on many threads at once, until one closes
 * it. A transaction or scan may move between threads, used by one at a time. In
 * a forked child, an inherited handle answers SLATEDB_INVALID at once and is never
 * torn down; the child may open its own.
 *
 * Waiting. Only open, close, flush, get, commit and scan next wait for the store,
 * and none waits past the database's timeout. After an outage, the same handles
 * work again. slatedb_wait.h has forms that can be interrupted.
 *
 * Limits. A key holds 1 byte to 1 MiB, a value 0 bytes to 256 MiB, and a
 * transaction 1 GiB of both. Anything else, and a NULL that is not allowed, is
 * SLATEDB_INVALID and leaves the transaction usable. Inputs are borrowed only for
 * the call. Text is UTF-8.
 */
#ifndef SLATEDB_CAPI_H
#define SLATEDB_CAPI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLATEDB_CAPI_VERSION 1

enum {
  SLATEDB_OK = 0,
  /* No such key, or no more rows. */
  SLATEDB_NOT_FOUND = 1,
  /* Another transaction wrote the same key and committed first. Begin again. */
  SLATEDB_CONFLICT = 2,
  /* Another writer has opened the database. Close this handle. */
  SLATEDB_FENCED = 3,
  /* The call is wrong; repeating it cannot help. */
  SLATEDB_INVALID = 4,
  /* The store failed or the timeout passed; see slatedb_error_kind.h. A bug in
   * the library gives this too, with a message that starts "internal error:". */
  SLATEDB_IO = 5,
  /* The call's probe asked it to stop. */
  SLATEDB_INTERRUPTED = 6,
  /* The commit lands whole or not at all; see slatedb_txn_commit. */
  SLATEDB_COMMIT_OUTCOME_UNKNOWN = 7
};

typedef struct slatedb_db slatedb_db_t;
typedef struct slatedb_txn slatedb_txn_t;
typedef struct slatedb_scan slatedb_scan_t;
typedef struct slatedb_error slatedb_error_t;

/* Borrowed bytes. */
typedef struct {
  const uint8_t *data;
  size_t len;
} slatedb_slice_t;

/* Owned bytes, to be freed with slatedb_value_free. They are not a copy: owner
 * keeps SlateDB's buffer alive, even after the database is closed. */
typedef struct {
  const uint8_t *data;
  size_t len;
  void *owner;
} slatedb_value_t;

/* The library's SLATEDB_CAPI_VERSION. Compare it with the header's. */
uint32_t slatedb_capi_version(void);

/* Opens or creates a database, as its one writer. The writer before it, in any
 * process, is fenced.
 *
 * url is file:///dir, a plain folder, s3://bucket/prefix, gs://..., az://... or
 * memory://. path, which may be empty, is appended to it. A missing folder is
 * made. A wrong bucket, key or permission fails within seconds, naming the cause.
 *
 * settings_toml is NULL or TOML text: SlateDB's settings at the top,
 * object_store's options under [store] (they win over the environment), and
 * timeout, worker_threads, flush and cache_bytes under [bridge]. An unknown key or
 * a bad value is SLATEDB_INVALID, and is named. */
int slatedb_open(const char *url, const char *path, const char *settings_toml, slatedb_db_t **out_db,
                 slatedb_error_t **out_err);

/* Consumes db. Waits for the commits in flight and leaves no thread behind. At
 * the timeout it stops anyway: with SLATEDB_COMMIT_OUTCOME_UNKNOWN if commits were
 * still in flight, else with SLATEDB_IO. No acknowledged commit depends on it. */
int slatedb_close(slatedb_db_t *db, slatedb_error_t **out_err);

/* A barrier. After SLATEDB_OK, every commit that began before this call has
 * landed or never will, and a new transaction sees which. */
int slatedb_flush(slatedb_db_t *db, slatedb_error_t **out_err);

/* Begins a transaction. It reads one snapshot, plus its own writes. */
int slatedb_txn_begin(slatedb_db_t *db, slatedb_txn_t **out_txn, slatedb_error_t **out_err);

/* Consumes txn. SLATEDB_OK means that the store has the writes (on local files,
 * synced), and everything that the transaction could read. Of two transactions
 * that write one key, the later to commit gets SLATEDB_CONFLICT.
 *
 * Every status but SLATEDB_OK and SLATEDB_COMMIT_OUTCOME_UNKNOWN means that the
 * commit did not and will not land. To settle an unknown outcome, flush (or
 * reopen), and then read a key that only this transaction wrote. A commit without
 * writes is never unknown. */
int slatedb_txn_commit(slatedb_txn_t *txn, slatedb_error_t **out_err);

/* Consumes txn and discards its writes. */
int slatedb_txn_rollback(slatedb_txn_t *txn, slatedb_error_t **out_err);

/* Reads a key, or gives SLATEDB_NOT_FOUND. */
int slatedb_txn_get(slatedb_txn_t *txn, const void *key, size_t key_len, slatedb_value_t *out_value,
                    slatedb_error_t **out_err);

/* Sets a key. value may be NULL if value_len is 0. */
int slatedb_txn_put(slatedb_txn_t *txn, const void *key, size_t key_len, const void *value, size_t value_len,
                    slatedb_error_t **out_err);

/* Removes a key. That it does not exist is no error. */
int slatedb_txn_delete(slatedb_txn_t *txn, const void *key, size_t key_len, slatedb_error_t **out_err);

/* Opens a scan of start <= key < end, in either direction. A NULL bound is open;
 * an empty or inverted range has no rows. The scan sees the writes that txn made
 * before it was opened or last sought, and no later ones. */
int slatedb_txn_scan(slatedb_txn_t *txn, const void *start, size_t start_len, const void *end, size_t end_len,
                     int descending, slatedb_scan_t **out_scan, slatedb_error_t **out_err);

/* Gives the next row, whose slices last until the next call on this scan. At the
 * end, and from then on until a seek, gives SLATEDB_NOT_FOUND. After any other
 * failure the scan can go on from its last row. */
int slatedb_scan_next(slatedb_scan_t *scan, slatedb_slice_t *out_key, slatedb_slice_t *out_value,
                      slatedb_error_t **out_err);

/* Makes the next row the first in range that is >= key, or when descending the
 * last that is <= key. key may lie ahead, behind or outside the range. */
int slatedb_scan_seek(slatedb_scan_t *scan, const void *key, size_t key_len, slatedb_error_t **out_err);

/* Consumes scan. */
int slatedb_scan_close(slatedb_scan_t *scan, slatedb_error_t **out_err);

/* Frees the bytes and clears *value. Accepts NULL, and a cleared value. */
void slatedb_value_free(slatedb_value_t *value);

/* The status that came with err; SLATEDB_OK for NULL. */
int slatedb_error_code(const slatedb_error_t *err);

/* Its message, borrowed until the free; "" for NULL. It holds no credential. */
const char *slatedb_error_message(const slatedb_error_t *err);

/* Accepts NULL. */
void slatedb_error_free(slatedb_error_t *err);

#ifdef __cplusplus
}
#endif

#endif
