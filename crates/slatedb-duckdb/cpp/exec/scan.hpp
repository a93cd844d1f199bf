// Reading a table.
#pragma once

#include "catalog/table.hpp"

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

//! Outside any plan: visits the stored columns at `positions` and then the row id, of the given rows or with null of
//! all.
void ReadRows(ClientContext &context, const SlateTable &table, const std::vector<size_t> &positions,
              const std::vector<uint64_t> *row_ids, const std::function<void(DataChunk &)> &callback);

//! It must also be registered, because the optimizer copies a plan by serializing it and looking its functions up.
TableFunction ScanFunction();

//! Sets the callbacks by which the planner learns about the table.
void DescribeScan(TableFunction &function);

} // namespace slatedb
