#include <stdio.h>
#include <slatedb_capi.h>

int main(void) {
  slatedb_db_t *db = NULL;
  slatedb_txn_t *txn = NULL;
  slatedb_error_t *err = NULL;

  int status = slatedb_open("./shop", "orders", NULL, &db, &err);
  if (status == SLATEDB_OK) status = slatedb_txn_begin(db, &txn, &err);
  if (status == SLATEDB_OK) status = slatedb_txn_put(txn, "42", 2, "paid", 4, &err);
  if (status == SLATEDB_OK) status = slatedb_txn_commit(txn, &err); /* Consumes txn. */
  else if (txn) slatedb_txn_rollback(txn, NULL);

  puts(status == SLATEDB_OK ? "stored" : slatedb_error_message(err));
  slatedb_error_free(err);
  if (db) slatedb_close(db, NULL);
  return status;
}
