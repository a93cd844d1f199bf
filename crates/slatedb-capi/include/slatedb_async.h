/* Calls that never block, for event loops and managed runtimes.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Each _async call does what its blocking namesake does, as far as it can without
 * waiting. If that is all the way, it returns its status, *out_result and *out_err
 * as usual, and no callback is involved. Otherwise it returns SLATEDB_PENDING and a
 * call in *out_call, to which you attach a completion, and which you free.
 * timeout_ms is the call's deadline; 0 is the database's timeout.
 *
 * One outcome. Exactly one of succeeded and failed is called, also when the call is
 * cancelled, times out or meets a bug, and when its database is closed. Close lets
 * commits finish, fails the other calls with SLATEDB_INVALID, and returns after the
 * callbacks of the attached ones have.
 *
 * Threads. Callbacks run on the database's worker threads, several at once, or on a
 * thread made for the purpose once the workers are gone. Return quickly: hand the
 * outcome to your own loop. Inside a callback any _async call is allowed, and any
 * call that does not wait; a call that may wait gives SLATEDB_INVALID.
 *
 * Lifetimes. Inputs are copied, and outputs are written only before the call
 * returns, so no buffer of yours is in use while a call is pending. A pending call
 * keeps what it needs: its database, transaction or scan may be released meanwhile.
 */
#ifndef SLATEDB_ASYNC_H
#define SLATEDB_ASYNC_H

#include "slatedb_batch.h"
#include "slatedb_checkpoint.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { SLATEDB_PENDING = -1 };

typedef struct slatedb_call slatedb_call_t;

/* The control block of a pending call. None of its functions may throw. */
typedef struct {
  void *context;
  /* result points to what *out_result would have received, or to nothing for a
   * call without one. The pointer lasts until this returns: copy what is there, and
   * you own it, as you would own *out_result. */
  void (*succeeded)(void *context, void *result);
  /* You own err. Its code is the call's status, which may be SLATEDB_NOT_FOUND. */
  void (*failed)(void *context, slatedb_error_t *err);
  /* NULL, or called once as the last use of context: on the same thread after
   * either function above, or by a slatedb_call_attach that fails. */
  void (*release)(void *context);
} slatedb_completion_t;

/* Has the call's outcome sent to completion. It may arrive on another thread before
 * this returns, but never on this one. A call takes one completion. If this fails,
 * only release is called. */
int slatedb_call_attach(slatedb_call_t *call, slatedb_completion_t completion, slatedb_error_t **out_err);

/* Asks the call to end, with the results of slatedb_wait.h: SLATEDB_INTERRUPTED, or
 * for a commit with writes SLATEDB_COMMIT_OUTCOME_UNKNOWN, unless its own result
 * is there. Safe on any thread, any number of times, until the call is freed. */
void slatedb_call_cancel(slatedb_call_t *call);

/* Frees the handle, at any time and also inside its callback. The call goes on, and
 * its completion still fires; without one, its outcome is dropped. Accepts NULL. */
void slatedb_call_free(slatedb_call_t *call);

int slatedb_open_async(const char *url, const char *path, const char *settings_toml, uint64_t timeout_ms,
                       slatedb_db_t **out_result, slatedb_call_t **out_call, slatedb_error_t **out_err);

int slatedb_open_read_only_async(const char *url, const char *path, const char *settings_toml,
                                 const char *checkpoint_id, uint64_t timeout_ms, slatedb_db_t **out_result,
                                 slatedb_call_t **out_call, slatedb_error_t **out_err);

/* Consumes db. Always pending, and deaf to cancellation. It completes last of the
 * database's calls, on a thread of its own that then ends. */
int slatedb_close_async(slatedb_db_t *db, slatedb_call_t **out_call, slatedb_error_t **out_err);

/* Consumes db and closes it in the background, for finalizers and callbacks. It
 * never blocks; nor do rollback, scan close and the _free calls. Accepts NULL. */
void slatedb_db_release(slatedb_db_t *db);

int slatedb_flush_async(slatedb_db_t *db, uint64_t timeout_ms, slatedb_call_t **out_call, slatedb_error_t **out_err);

/* Consumes txn. */
int slatedb_txn_commit_async(slatedb_txn_t *txn, uint64_t timeout_ms, slatedb_call_t **out_call,
                             slatedb_error_t **out_err);

/* Any number of these may be pending on one transaction. A commit meanwhile gives
 * SLATEDB_INVALID. */
int slatedb_txn_get_async(slatedb_txn_t *txn, const void *key, size_t key_len, uint64_t timeout_ms,
                          slatedb_value_t *out_result, slatedb_call_t **out_call, slatedb_error_t **out_err);

/* While this is pending, every call on the scan but close gives SLATEDB_INVALID. */
int slatedb_scan_next_batch_async(slatedb_scan_t *scan, size_t max_rows, uint64_t timeout_ms,
                                  slatedb_rows_t *out_result, slatedb_call_t **out_call, slatedb_error_t **out_err);

int slatedb_checkpoint_create_async(slatedb_db_t *db, const char *name, uint64_t lifetime_ms, uint64_t timeout_ms,
                                    slatedb_checkpoint_id_t *out_result, slatedb_call_t **out_call,
                                    slatedb_error_t **out_err);

int slatedb_checkpoint_list_async(slatedb_db_t *db, uint64_t timeout_ms, slatedb_checkpoints_t *out_result,
                                  slatedb_call_t **out_call, slatedb_error_t **out_err);

int slatedb_checkpoint_delete_async(slatedb_db_t *db, const char *checkpoint_id, uint64_t timeout_ms,
                                    slatedb_call_t **out_call, slatedb_error_t **out_err);

#ifdef __cplusplus
}
#endif

#endif
