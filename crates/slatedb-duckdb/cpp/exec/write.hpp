// What INSERT, UPDATE, DELETE and MERGE have in common.
#pragma once

#include "exec/pending_rows.hpp"
#include "exec/row_checks.hpp"

#include "duckdb/execution/physical_operator.hpp"
#include "duckdb/execution/physical_plan_generator.hpp"

namespace slatedb {

//! What a write is planned for, alone or as a clause of a MERGE.
struct WriteTarget {
	template <class LOGICAL>
	explicit WriteTarget(LOGICAL &op)
	    : table(op.table.template Cast<SlateTable>()), constraints(op.bound_constraints), output(op.types),
	      cardinality(op.estimated_cardinality), returning(op.return_chunk) {
	}

	SlateTable &table;
	const vector<unique_ptr<BoundConstraint>> &constraints;
	vector<LogicalType> output;
	idx_t cardinality;
	bool returning;
};

//! Takes rows in order and applies them at its end, so that no scan of the same statement sees them. Then it gives
//! their count, or the rows themselves.
class SlateWrite : public PhysicalOperator {
public:
	SlateWrite(PhysicalPlan &plan, vector<LogicalType> output, idx_t cardinality, bool returning);
	SlateWrite(PhysicalPlan &plan, const WriteTarget &target)
	    : SlateWrite(plan, target.output, target.cardinality, target.returning) {
	}

	virtual void Take(ClientContext &context, PendingRows &pending, DataChunk &rows) const = 0;
	virtual void Apply(ClientContext &context, PendingRows &pending) const = 0;

	bool IsSink() const override {
		return true;
	}
	bool SinkOrderDependent() const override {
		return true;
	}
	SinkResultType Sink(ExecutionContext &context, DataChunk &chunk, OperatorSinkInput &input) const override;
	SinkFinalizeType Finalize(Pipeline &, Event &, ClientContext &context,
	                          OperatorSinkFinalizeInput &input) const override;

	bool IsSource() const override {
		return true;
	}
	unique_ptr<GlobalSourceState> GetGlobalSourceState(ClientContext &) const override;
	SourceResultType GetDataInternal(ExecutionContext &, DataChunk &chunk, OperatorSourceInput &input) const override;

protected:
	void Return(ClientContext &context, PendingRows &pending, DataChunk &rows) const;
	//! Returns the rows with the pending ids, as the table has them now.
	void ReturnStored(ClientContext &context, PendingRows &pending, const SlateTable &table) const;

	const bool returning;
};

//! It takes whole rows.
PhysicalOperator &MakeInsert(ClientContext &context, PhysicalPlanGenerator &planner, const WriteTarget &target);
//! It takes rows that `values` refer to, and whose last column is a row id.
PhysicalOperator &MakeUpdate(ClientContext &context, PhysicalPlanGenerator &planner, const WriteTarget &target,
                             const vector<PhysicalIndex> &columns, vector<unique_ptr<Expression>> values,
                             const vector<unique_ptr<Expression>> &defaults);
PhysicalOperator &MakeDelete(PhysicalPlanGenerator &planner, const WriteTarget &target, idx_t row_id_index);

inline PhysicalOperator &Feed(PhysicalOperator &write, PhysicalOperator &rows) {
	write.children.push_back(rows);
	return write;
}

} // namespace slatedb
