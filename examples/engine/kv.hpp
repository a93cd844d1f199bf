// The calls of the C library that the engine needs, with owners for handles and exceptions for errors.
#pragma once

#include <slatedb_rows.h>

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace kv {

struct Error : std::runtime_error {
  Error(int status, const std::string &message) : runtime_error(message), status(status) {}
  int status;
};

class Database {
 public:
  Database(const std::string &url, const std::string &settings);

  slatedb_estimate_t estimate(const std::string &start, const std::string &end);
  void compact();

 private:
  friend class Transaction;
  struct Close {
    void operator()(slatedb_db_t *db) const { slatedb_close(db, nullptr); }
  };
  std::unique_ptr<slatedb_db_t, Close> db_;
};

enum class Access { kReadWrite, kReadOnly };

// Rolls back unless it was committed.
class Transaction {
 public:
  using Visitor = std::function<void(const std::string &key, const std::string &value)>;

  explicit Transaction(Database &database, Access access = Access::kReadWrite);

  std::optional<std::string> get(const std::string &key);
  std::vector<std::optional<std::string>> get_many(const std::vector<std::string> &keys);
  void scan(const std::string &prefix, const Visitor &visit);

  void put(const std::string &key, const std::string &value);
  void remove(const std::string &key);
  void claim(const std::string &key);
  void add(const std::string &key, int64_t delta);
  void drop(const std::string &prefix);

  // Runs `work`, and undoes what it did if it throws.
  void atomically(const std::function<void()> &work);
  void commit();

 private:
  struct Rollback {
    void operator()(slatedb_txn_t *txn) const { slatedb_txn_rollback(txn, nullptr); }
  };
  std::unique_ptr<slatedb_txn_t, Rollback> txn_;
};

}  // namespace kv
