// Each check starts with the customers 1 (ada) and 2 (bob), and a table of orders that refers to them.
#include <iostream>

#include "../layout.hpp"
#include "tests.hpp"

namespace {

template <class Failure, class Work>
bool throws(Work work, const std::string &words) {
  try {
    work();
  } catch (const Failure &failure) {
    return std::string(failure.what()).find(words) != std::string::npos;
  }
  return false;
}

bool conflicts(Session &session) {
  try {
    session.commit();
  } catch (const kv::Error &error) {
    if (error.status != SLATEDB_CONFLICT) throw;
    return true;
  }
  return false;
}

void rows_are_found_by_name_and_listed_by_id(kv::Database &db) {
  Session session(db);
  session.insert("orders", {{256, "tea", 1}, {255, "jam", 2}, {7, "oil", 2}});
  session.remove("orders", {7, 8});
  session.commit();
  Session reading(db, kv::Access::kReadOnly);
  const auto rows = reading.select("orders");
  REQUIRE(rows.size() == 2 && rows[0].name == "jam" && rows[1].parent == 1);
  REQUIRE(reading.find("orders", "tea").value().id == 256 && !reading.find("orders", "oil"));
}

void a_name_is_unique_also_among_rivals(kv::Database &db) {
  Session first(db), second(db);
  REQUIRE(throws<Refused>([&] { first.insert("customers", {{3, "ada"}}); }, "name ada is taken"));
  REQUIRE(throws<Refused>([&] { first.insert("customers", {{1, "cy"}}); }, "id 1 is taken"));
  first.insert("customers", {{3, "cy"}});
  second.insert("customers", {{4, "cy"}});
  first.commit();
  REQUIRE(conflicts(second));
}

void two_children_of_one_parent_commit_and_its_delete_does_not(kv::Database &db) {
  Session first(db), second(db), deleting(db);
  first.insert("orders", {{1, "tea", 1}});
  second.insert("orders", {{2, "jam", 1}});
  deleting.remove("customers", {1});
  first.commit();
  second.commit();
  REQUIRE(conflicts(deleting));
  REQUIRE(throws<Refused>([&] { Session(db).remove("customers", {1}); }, "orders refers to row 1"));
  REQUIRE(Session(db).count("orders") == 2);
}

void a_child_of_a_deleted_parent_does_not_commit(kv::Database &db) {
  Session child(db), deleting(db);
  child.insert("orders", {{1, "tea", 1}});
  deleting.remove("customers", {1});
  deleting.commit();
  REQUIRE(conflicts(child));
  REQUIRE(throws<Refused>([&] { Session(db).insert("orders", {{1, "tea", 1}}); }, "no row 1 in customers"));
}

void a_refused_statement_leaves_no_row_and_no_conflict(kv::Database &db) {
  Session session(db), rival(db);
  session.insert("orders", {{1, "kept", 1}});
  REQUIRE(throws<Refused>([&] { session.insert("orders", {{2, "tea", 2}, {3, "kept", 1}}); }, "name kept is taken"));
  REQUIRE(session.select("orders").size() == 1);
  // The refused statement had written this row, and claimed this customer.
  rival.insert("orders", {{2, "tea", 1}});
  rival.remove("customers", {2});
  rival.commit();
  session.commit();
  REQUIRE(Session(db).count("orders") == 2);
}

void fill_orders(kv::Database &db, uint64_t count) {
  std::vector<Row> rows;
  for (uint64_t id = 0; id < count; ++id) rows.push_back({id, "order " + std::to_string(id), 1});
  Session session(db);
  session.insert("orders", rows);
  session.commit();
}

void estimates_are_near_in_memory_and_in_files(kv::Database &db) {
  fill_orders(db, 2000);
  for (const bool compacted : {false, true}) {
    if (compacted) db.compact();
    Session session(db, kv::Access::kReadOnly);
    const uint64_t half = session.estimate("orders", 1000, UINT64_MAX);
    REQUIRE(half > 500 && half < 2000);
    REQUIRE(session.estimate("orders", 100, 110) == 10);
  }
}

void a_dropped_table_is_gone_but_for_older_sessions(kv::Database &db) {
  fill_orders(db, 500);
  Session older(db, kv::Access::kReadOnly), inserting(db), dropping(db);
  inserting.insert("orders", {{9000, "late", 1}});
  REQUIRE(throws<Refused>([&] { dropping.drop_table("customers"); }, "orders refers to customers"));
  dropping.drop_table("orders");
  dropping.create_table("orders", "customers");
  dropping.insert("orders", {{1, "order 1", 2}});
  dropping.commit();
  REQUIRE(conflicts(inserting));
  audit(db);
  db.compact();
  REQUIRE(older.select("orders").size() == 500 && Session(db).select("orders").size() == 1);
}

void control_the_audit_finds_a_stray_row_and_a_lost_index_entry(kv::Database &db) {
  const auto change = [&](auto write) {
    kv::Transaction raw(db);
    write(raw);
    raw.commit();
  };
  const std::string stray = layout::row(99, 1), entry = layout::unique(1, "ada");
  change([&](auto &raw) { raw.put(stray, ""); });
  REQUIRE(throws<std::logic_error>([&] { audit(db); }, "stored == expected"));
  change([&](auto &raw) { raw.remove(stray), raw.remove(entry); });
  REQUIRE(throws<std::logic_error>([&] { audit(db); }, "indexed"));
  change([&](auto &raw) { raw.put(entry, layout::bytes(1)); });
}

void run(const std::string &url, const std::string &name, void (*check)(kv::Database &)) {
  {
    kv::Database db(url + "/" + name, "");
    Session session(db);
    session.create_table("customers");
    session.create_table("orders", "customers");
    session.insert("customers", {{1, "ada"}, {2, "bob"}});
    session.commit();
    check(db);
  }
  kv::Database reopened(url + "/" + name, "");
  audit(reopened);
  std::cout << "ok: " << name << std::endl;
}

}  // namespace

void run_checks(const std::string &url) {
#define RUN(check) run(url, #check, check)
  RUN(rows_are_found_by_name_and_listed_by_id);
  RUN(a_name_is_unique_also_among_rivals);
  RUN(two_children_of_one_parent_commit_and_its_delete_does_not);
  RUN(a_child_of_a_deleted_parent_does_not_commit);
  RUN(a_refused_statement_leaves_no_row_and_no_conflict);
  RUN(estimates_are_near_in_memory_and_in_files);
  RUN(a_dropped_table_is_gone_but_for_older_sessions);
  RUN(control_the_audit_finds_a_stray_row_and_a_lost_index_entry);
}
