// Reading a table.
#pragma once

#include "table.hpp"

#include "duckdb/function/table_function.hpp"

namespace slatedb {

struct ScanTarget : public TableFunctionData {
	explicit ScanTarget(SlateTable &table) : table(table) {
	}
	unique_ptr<FunctionData> Copy() const override {
		return make_uniq<ScanTarget>(table);
	}
	bool Equals(const FunctionData &other) const override {
		return &table == &other.Cast<ScanTarget>().table;
	}

	SlateTable &table;
};

//! It must also be registered, because the optimizer copies a plan by serializing it and looking its functions up.
TableFunction ScanFunction();

//! Sets the callbacks by which the planner learns about the table.
void DescribeScan(TableFunction &function);

} // namespace slatedb
