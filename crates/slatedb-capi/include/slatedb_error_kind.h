/* The finer cause of an error.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef SLATEDB_ERROR_KIND_H
#define SLATEDB_ERROR_KIND_H

#include "slatedb_capi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add kinds; treat one that you do not know as OTHER. */
enum {
  /* The status says all there is. */
  SLATEDB_KIND_OTHER = 0,
  /* The timeout passed. The message says how the store was failing, if it was. */
  SLATEDB_KIND_TIMED_OUT = 1,
  /* The store could not be reached, or failed. */
  SLATEDB_KIND_UNAVAILABLE = 2,
  /* The store refused the credentials, or the folder its permissions. */
  SLATEDB_KIND_PERMISSION = 3,
  /* Stored data is damaged or missing. */
  SLATEDB_KIND_CORRUPTION = 4,
  /* A bug in the library. */
  SLATEDB_KIND_INTERNAL = 5
};

/* The kind of an SLATEDB_IO or SLATEDB_COMMIT_OUTCOME_UNKNOWN. Accepts NULL. */
int slatedb_error_kind(const slatedb_error_t *err);

#ifdef __cplusplus
}
#endif

#endif
