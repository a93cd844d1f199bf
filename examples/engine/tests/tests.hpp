#pragma once

#include "../tables.hpp"

#define REQUIRE(condition) \
  ((condition) ? void() : throw std::logic_error(__FILE__ ":" + std::to_string(__LINE__) + ": " #condition))

// Throws unless the constraints hold, and the stored keys are exactly those that the tables' rows call for.
void audit(kv::Database &database);

// Runs each check on a new database under `url`.
void run_checks(const std::string &url);

// Works until the process is killed, and prints each commit that was acknowledged. Ids start after `first_id`.
void write_until_killed(const std::string &url, uint64_t first_id);

// Audits the database, and prints its tables and orders.
void print_contents(const std::string &url);
