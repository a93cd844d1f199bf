/* Serializable transactions.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef SLATEDB_SERIALIZABLE_H
#define SLATEDB_SERIALIZABLE_H

#include "slatedb_capi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Begins a transaction whose commit also gives SLATEDB_CONFLICT if another has
 * since written a key that it read, or into a range that it began to scan. That
 * rules out write skew. A transaction without writes never conflicts. */
int slatedb_txn_begin_serializable(slatedb_db_t *db, slatedb_txn_t **out_txn, slatedb_error_t **out_err);

#ifdef __cplusplus
}
#endif

#endif
