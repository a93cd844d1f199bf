/* What the C tests share. Each takes a folder that does not exist yet. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "slatedb_capi.h"

static const char *folder;
static slatedb_error_t *err;

static inline void check(int holds, const char *what, int line) {
  if (!holds) {
    fprintf(stderr, "line %d: %s\n", line, what);
    exit(1);
  }
}

static inline void expect(int status, int expected, const char *text, int line) {
  check(status == expected, status == SLATEDB_OK ? "it succeeded" : slatedb_error_message(err), line);
  check((err == NULL) == (status == SLATEDB_OK) && slatedb_error_code(err) == status, "the owned error", line);
  check(strstr(slatedb_error_message(err), text) != NULL, slatedb_error_message(err), line);
  slatedb_error_free(err);
  err = (slatedb_error_t *)&err; /* Rubbish, which every call must overwrite unread. */
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) expect(call, SLATEDB_OK, "", __LINE__)
#define FAILS(status, text, call) expect(call, SLATEDB_##status, text, __LINE__)

static inline slatedb_db_t *open_db(const char *path) {
  slatedb_db_t *db;
  OK(slatedb_open(folder, path, NULL, &db, &err));
  return db;
}

static inline slatedb_txn_t *begin(slatedb_db_t *db) {
  slatedb_txn_t *txn;
  OK(slatedb_txn_begin(db, &txn, &err));
  return txn;
}

static inline void store(slatedb_db_t *db, const char *key, const char *value) {
  slatedb_txn_t *txn = begin(db);
  OK(slatedb_txn_put(txn, key, strlen(key), value, strlen(value), &err));
  OK(slatedb_txn_commit(txn, &err));
}

static inline int holds(const uint8_t *data, size_t len, const char *text) {
  return len == strlen(text) && memcmp(data, text, len) == 0;
}

/* Runs calls on a thread with the stack that docs/reference/c.md promises to be enough. */
static inline void on_a_small_stack(void *(*calls)(void *)) {
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 64 << 10) == 0);
  CHECK(pthread_create(&thread, &attributes, calls, NULL) == 0 && pthread_join(thread, NULL) == 0);
}
