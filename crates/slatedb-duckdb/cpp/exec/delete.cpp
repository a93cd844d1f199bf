// DELETE and TRUNCATE.
#include "exec/write.hpp"

#include "duckdb/planner/expression/bound_reference_expression.hpp"
#include "duckdb/planner/operator/logical_delete.hpp"

namespace slatedb {
namespace {

class SlateDelete : public SlateWrite {
public:
	SlateDelete(PhysicalPlan &plan, const WriteTarget &target, idx_t row_id_index)
	    : SlateWrite(plan, target), table(target.table), row_id_index(row_id_index) {
	}

	string GetName() const override {
		return "SLATEDB_DELETE";
	}

	unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext &context) const override {
		return make_uniq<PendingRows>(context, table.catalog, vector<LogicalType>());
	}

	void Take(ClientContext &, PendingRows &pending, DataChunk &chunk) const override {
		pending.Append(chunk, chunk.data[row_id_index]);
	}

private:
	void Apply(ClientContext &context, PendingRows &pending) const override {
		pending.Drain(table.RefersToItself(), [&] {
			if (returning) {
				ReturnStored(context, pending, table);
			}
			uint64_t count = 0;
			Call(slate_delete, pending.transaction.Raw(), table.id, Slice(pending.row_ids),
			     pending.transaction.connection.Probe(), &count);
			pending.changed += count;
		});
	}

	SlateTable &table;
	const idx_t row_id_index;
};

} // namespace

PhysicalOperator &MakeDelete(PhysicalPlanGenerator &planner, const WriteTarget &target, idx_t row_id_index) {
	return planner.Make<SlateDelete>(target, row_id_index);
}

PhysicalOperator &SlateCatalog::PlanDelete(ClientContext &, PhysicalPlanGenerator &planner, LogicalDelete &op,
                                           PhysicalOperator &plan) {
	const auto row_id_index = IndexOf(op.expressions[0]->Cast<BoundReferenceExpression>());
	return Feed(MakeDelete(planner, WriteTarget(op), row_id_index), plan);
}

} // namespace slatedb
