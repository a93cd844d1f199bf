#include <set>

#include "../layout.hpp"
#include "tests.hpp"

void audit(kv::Database &database) {
  Session session(database, kv::Access::kReadOnly);
  std::set<std::string> expected, counters, stored;
  for (const Table &table : session.tables()) {
    std::set<uint64_t> parents;
    if (!table.parent.empty()) {
      for (const Row &parent : session.select(table.parent)) parents.insert(parent.id);
    }
    const auto rows = session.select(table.name);
    REQUIRE(session.count(table.name) == static_cast<int64_t>(rows.size()));
    counters.insert(layout::count(table.number));
    for (const Row &row : rows) {
      const auto indexed = session.find(table.name, row.name);
      REQUIRE(indexed && indexed->id == row.id);
      expected.insert({layout::row(table.number, row.id), layout::unique(table.number, row.name)});
      if (table.parent.empty()) continue;
      REQUIRE(parents.count(row.parent) == 1);
      expected.insert(layout::children(table.number, row.parent) + layout::bytes(row.id));
    }
  }
  kv::Transaction(database, kv::Access::kReadOnly).scan(layout::kTables, [&](auto &key, auto &) {
    if (counters.count(key) == 0) stored.insert(key);
  });
  REQUIRE(stored == expected);
}
