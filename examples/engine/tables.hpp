// Tables, each as if declared (id PRIMARY KEY, name UNIQUE, parent REFERENCES another table).
#pragma once

#include "kv.hpp"

struct Row {
  uint64_t id;
  std::string name;
  // Of no meaning in a table without a parent table.
  uint64_t parent = 0;
};

struct Table {
  std::string name;
  uint64_t number;
  // Empty if it has no foreign key.
  std::string parent;
};

// A statement was refused. It has changed nothing, and its transaction goes on.
struct Refused : std::runtime_error {
  using runtime_error::runtime_error;
};

// One transaction. No statement waits for another session: of two that together would break a constraint, the later to
// commit throws a kv::Error with SLATEDB_CONFLICT.
class Session {
 public:
  explicit Session(kv::Database &database, kv::Access access = kv::Access::kReadWrite)
      : database_(database), txn_(database, access) {}

  void create_table(const std::string &name, const std::string &parent = "");
  void drop_table(const std::string &name);
  void insert(const std::string &table, const std::vector<Row> &rows);
  void remove(const std::string &table, const std::vector<uint64_t> &ids);
  void commit() { txn_.commit(); }

  std::vector<Table> tables();
  std::vector<Row> select(const std::string &table);
  std::optional<Row> find(const std::string &table, const std::string &name);
  int64_t count(const std::string &table);
  // For a planner: about how many committed rows have an id from `first` up to `end`, without reading them.
  uint64_t estimate(const std::string &table, uint64_t first, uint64_t end);

 private:
  Table describe(const std::string &name);
  Table claim_table(const std::string &name);
  std::vector<Table> children_of(const std::string &name);

  kv::Database &database_;
  kv::Transaction txn_;
};
