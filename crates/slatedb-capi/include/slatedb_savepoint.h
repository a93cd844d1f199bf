/* Savepoints: undoing a part of a transaction, such as one statement.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Savepoints nest, and none of these calls waits. One that was released, or that a
 * rollback to an earlier one has passed, is SLATEDB_INVALID from then on.
 */
#ifndef SLATEDB_SAVEPOINT_H
#define SLATEDB_SAVEPOINT_H

#include "slatedb_capi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Marks the present state of txn. The number is never 0, and means something to
 * this transaction alone. */
int slatedb_txn_savepoint(slatedb_txn_t *txn, uint64_t *out_savepoint, slatedb_error_t **out_err);

/* Undoes every write, claim and range drop since the savepoint, so that they cause
 * no conflict either. What a serializable transaction has read stays read. The
 * savepoint remains, and later ones are gone. An open scan goes on showing what it
 * showed, until it is sought. */
int slatedb_txn_rollback_to(slatedb_txn_t *txn, uint64_t savepoint, slatedb_error_t **out_err);

/* Forgets the savepoint and all later ones, and keeps the writes. Until the last is
 * released, the transaction holds on to the values that it overwrites. */
int slatedb_txn_release_savepoint(slatedb_txn_t *txn, uint64_t savepoint, slatedb_error_t **out_err);

#ifdef __cplusplus
}
#endif

#endif
