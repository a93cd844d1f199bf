// DELETE and TRUNCATE.
#include "write.hpp"

#include "duckdb/planner/expression/bound_reference_expression.hpp"
#include "duckdb/planner/operator/logical_delete.hpp"

namespace slatedb {
namespace {

class SlateDelete : public SlateWrite {
public:
	SlateDelete(PhysicalPlan &plan, LogicalDelete &op)
	    : SlateWrite(plan, op, false), table(op.table.Cast<SlateTable>()),
	      row_id_index(IndexOf(op.expressions[0]->Cast<BoundReferenceExpression>())) {
	}

	string GetName() const override {
		return "SLATEDB_DELETE";
	}

	unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext &context) const override {
		return make_uniq<PendingRows>(context, table.catalog, vector<LogicalType>());
	}

	SinkResultType Sink(ExecutionContext &, DataChunk &chunk, OperatorSinkInput &input) const override {
		input.global_state.Cast<PendingRows>().AppendRowIds(chunk.data[row_id_index], chunk.size());
		return SinkResultType::NEED_MORE_INPUT;
	}

private:
	void Apply(ClientContext &, PendingRows &pending) const override {
		if (!pending.row_ids.empty()) {
			Call(slate_delete, pending.transaction.Raw(), table.id, Slice(pending.row_ids),
			     pending.transaction.connection.Probe(), &pending.changed);
		}
	}

	SlateTable &table;
	const idx_t row_id_index;
};

} // namespace

PhysicalOperator &SlateCatalog::PlanDelete(ClientContext &, PhysicalPlanGenerator &planner, LogicalDelete &op,
                                           PhysicalOperator &plan) {
	if (op.return_chunk) {
		throw NotImplementedException("SlateDB tables do not support DELETE ... RETURNING");
	}
	return PlanWrite<SlateDelete>(planner, plan, op);
}

} // namespace slatedb
