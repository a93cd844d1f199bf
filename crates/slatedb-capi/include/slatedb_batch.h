/* Scanning many rows in one call.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef SLATEDB_BATCH_H
#define SLATEDB_BATCH_H

#include "slatedb_wait.h"

#ifdef __cplusplus
extern "C" {
#endif

/* 0 or 1, in one byte for every compiler and language. */
typedef uint8_t slatedb_bool_t;

typedef struct {
  slatedb_slice_t key;
  slatedb_slice_t value;
} slatedb_row_t;

/* Owned rows. They and their bytes, which are not copies, last until
 * slatedb_rows_free, whatever becomes of the scan and the database. */
typedef struct {
  const slatedb_row_t *items;
  size_t len;
  void *owner;
  /* If set, no row follows, which saves asking. If not, there may still be none. */
  slatedb_bool_t last;
} slatedb_rows_t;

/* Gives the next max_rows rows, or fewer at the end or once they hold 1 MiB. With
 * no row left it gives SLATEDB_NOT_FOUND. A call that fails loses no row. It mixes
 * freely with slatedb_scan_next and slatedb_scan_seek. wait may be NULL. */
int slatedb_scan_next_batch(slatedb_scan_t *scan, size_t max_rows, const slatedb_wait_t *wait,
                            slatedb_rows_t *out_rows, slatedb_error_t **out_err);

/* Frees the rows and clears *rows. Accepts NULL, and cleared rows. */
void slatedb_rows_free(slatedb_rows_t *rows);

#ifdef __cplusplus
}
#endif

#endif
