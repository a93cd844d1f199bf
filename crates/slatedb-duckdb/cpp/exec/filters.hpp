// Divides a scan's filters between the store, which also prunes by them, and DuckDB.
#pragma once

#include "exec/column_buffer.hpp"

#include <deque>

namespace slatedb {

class StoreFilters {
public:
	//! Takes on what the store can test of `condition`. Returns false if rows must still be checked against it.
	bool Push(size_t column, const LogicalType &type, const Condition &condition);

	std::vector<slate_filter> filters;

private:
	bool Translate(const LogicalType &type, const Condition &condition, slate_filter &out);
	bool SetConstants(const LogicalType &type, const vector<Value> &values, slate_filter &out);

	// What `filters` points into.
	std::deque<ColumnBuffer> constants;
	std::deque<std::vector<slate_filter>> branches;
};

} // namespace slatedb
