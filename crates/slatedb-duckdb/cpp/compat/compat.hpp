// Where DuckDB's versions differ. Each of the two headers defines the same names, and no file outside this folder asks
// which version it is built for.
#pragma once

#include "duckdb/catalog/catalog.hpp"
#include "duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/schema_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/sequence_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/table_catalog_entry.hpp"
#include "duckdb/common/serializer/serializer.hpp"
#include "duckdb/function/partition_stats.hpp"
#include "duckdb/function/table_function.hpp"
#include "duckdb/main/client_context.hpp"
#include "duckdb/parser/parsed_data/alter_table_info.hpp"
#include "duckdb/parser/parsed_data/attach_info.hpp"
#include "duckdb/parser/parsed_data/create_schema_info.hpp"
#include "duckdb/parser/parsed_data/create_table_info.hpp"
#include "duckdb/parser/parsed_data/drop_info.hpp"
#include "duckdb/parser/parser.hpp"
#include "duckdb/planner/expression/bound_reference_expression.hpp"
#include "duckdb/planner/table_filter.hpp"
#include "duckdb/storage/statistics/base_statistics.hpp"

namespace slatedb {
using namespace duckdb; // NOLINT: every other name in these files is DuckDB's

//! A filter on one column. What has no form here keeps the type INVALID.
struct Condition {
	ExpressionType type = ExpressionType::INVALID;
	//! Rows that fail it may be left out, but need not be.
	bool is_hint = false;
	vector<Value> constants;
	std::vector<Condition> children;
};

} // namespace slatedb

#if __has_include("duckdb/common/vector/flat_vector.hpp")
#include "duckdb_2.hpp"
#else
#include "duckdb_1.hpp"
#endif
