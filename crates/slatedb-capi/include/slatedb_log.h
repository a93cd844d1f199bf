/* The log of SlateDB and of this library.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef SLATEDB_LOG_H
#define SLATEDB_LOG_H

#include "slatedb_capi.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  SLATEDB_LOG_OFF = 0,
  SLATEDB_LOG_ERROR = 1,
  SLATEDB_LOG_WARN = 2,
  SLATEDB_LOG_INFO = 3,
  SLATEDB_LOG_DEBUG = 4,
  SLATEDB_LOG_TRACE = 5
};

/* Runs on the library's threads and on any thread that is in a call, on several at
 * once. It should be quick, and must neither throw nor call the library. module and
 * message are UTF-8 without a NUL, hold no credential, and last until it returns. */
typedef void (*slatedb_log_fn)(void *context, int level, slatedb_slice_t module, slatedb_slice_t message);

/* Sends the records of every database in the process, up to max_level, to callback;
 * NULL turns logging off, which is how it starts. When this returns, the previous
 * callback is not running and is never called again. */
int slatedb_set_log_callback(int max_level, slatedb_log_fn callback, void *context, slatedb_error_t **out_err);

#ifdef __cplusplus
}
#endif

#endif
