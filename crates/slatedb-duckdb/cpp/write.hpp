// What INSERT, UPDATE and DELETE have in common.
#pragma once

#include "table.hpp"
#include "transaction.hpp"

#include "duckdb/common/types/column/column_data_collection.hpp"
#include "duckdb/execution/physical_operator.hpp"
#include "duckdb/execution/physical_plan_generator.hpp"

namespace slatedb {

//! The rows that one statement has gathered and not yet handed to its transaction.
class PendingRows : public GlobalSinkState {
public:
	PendingRows(ClientContext &context, Catalog &catalog, vector<LogicalType> types);

	void AppendValues(DataChunk &chunk);
	void AppendRowIds(Vector &ids, idx_t count);
	//! Valid until the values change.
	std::vector<slate_column> Columns();
	void ClearValues();

	SlateTransaction &transaction;
	idx_t value_rows = 0;
	std::vector<uint64_t> row_ids;

	uint64_t changed = 0;
	//! For RETURNING.
	unique_ptr<ColumnDataCollection> returned;

private:
	const vector<LogicalType> types;
	std::vector<ColumnBuffer> values;
};

//! Takes rows in order and applies them at its end, so that no scan of the same statement sees them. Then it gives
//! their count, or the rows themselves.
class SlateWrite : public PhysicalOperator {
public:
	SlateWrite(PhysicalPlan &plan, const LogicalOperator &op, bool returning);

	bool IsSink() const override {
		return true;
	}
	bool SinkOrderDependent() const override {
		return true;
	}
	SinkFinalizeType Finalize(Pipeline &, Event &, ClientContext &context,
	                          OperatorSinkFinalizeInput &input) const override;

	bool IsSource() const override {
		return true;
	}
	unique_ptr<GlobalSourceState> GetGlobalSourceState(ClientContext &) const override;
	SourceResultType GetDataInternal(ExecutionContext &, DataChunk &chunk, OperatorSourceInput &input) const override;

protected:
	virtual void Apply(ClientContext &context, PendingRows &pending) const = 0;
	void Return(ClientContext &context, PendingRows &pending, DataChunk &rows) const;

	const bool returning;
};

template <class WRITE, class... ARGS>
PhysicalOperator &PlanWrite(PhysicalPlanGenerator &planner, PhysicalOperator &rows, ARGS &&...args) {
	auto &write = planner.Make<WRITE>(std::forward<ARGS>(args)...);
	write.children.push_back(rows);
	return write;
}

} // namespace slatedb
