/* Calls that can be interrupted, and that take a timeout of their own.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Each call of slatedb_capi.h that may wait has a twin here. Close has none, so
 * that an interrupt that is still standing cannot cut short the cleanup after it.
 *
 * An interrupted read gives SLATEDB_INTERRUPTED and a late one SLATEDB_IO, of kind
 * SLATEDB_KIND_TIMED_OUT. Either leaves nothing behind. An open that ends this way
 * may already have fenced the writer before it.
 *
 * A commit is never half-cancelled:
 *
 *   the probe fires                      the commit gives
 *   before the commit has started        SLATEDB_INTERRUPTED; nothing changed
 *   later, or the timeout passes         SLATEDB_COMMIT_OUTCOME_UNKNOWN, promptly
 *   when its result is already there     that result
 */
#ifndef SLATEDB_WAIT_H
#define SLATEDB_WAIT_H

#include "slatedb_capi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The limits of one call; they touch no other. NULL, or all zeros, makes a twin
 * behave as its original does. */
typedef struct {
  /* The probe, or NULL. Returns non-zero to end the call. It is asked on the
   * calling thread, once before the call starts and then about every 100 ms. It
   * must return quickly, and must not throw. */
  int (*interrupted)(void *context);
  void *context;
  /* 0 is the database's timeout. */
  uint64_t timeout_ms;
} slatedb_wait_t;

int slatedb_open_with(const char *url, const char *path, const char *settings_toml, const slatedb_wait_t *wait,
                      slatedb_db_t **out_db, slatedb_error_t **out_err);

int slatedb_flush_with(slatedb_db_t *db, const slatedb_wait_t *wait, slatedb_error_t **out_err);

/* Consumes txn, also when it is interrupted. */
int slatedb_txn_commit_with(slatedb_txn_t *txn, const slatedb_wait_t *wait, slatedb_error_t **out_err);

int slatedb_txn_get_with(slatedb_txn_t *txn, const void *key, size_t key_len, const slatedb_wait_t *wait,
                         slatedb_value_t *out_value, slatedb_error_t **out_err);

int slatedb_scan_next_with(slatedb_scan_t *scan, const slatedb_wait_t *wait, slatedb_slice_t *out_key,
                           slatedb_slice_t *out_value, slatedb_error_t **out_err);

#ifdef __cplusplus
}
#endif

#endif
