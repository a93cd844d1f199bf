// UPDATE.
#include "write.hpp"

#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/planner/operator/logical_update.hpp"

namespace slatedb {
namespace {

class SlateUpdate : public SlateWrite {
public:
	SlateUpdate(PhysicalPlan &plan, LogicalUpdate &op)
	    : SlateWrite(plan, op, op.return_chunk), table(op.table.Cast<SlateTable>()) {
		// In the table's order, which with RETURNING makes them whole rows.
		map<size_t, unique_ptr<Expression>> assignments;
		for (idx_t i = 0; i < op.columns.size(); i++) {
			const auto column = op.columns[i].index;
			const auto is_default = op.expressions[i]->GetExpressionType() == ExpressionType::VALUE_DEFAULT;
			assignments[column] = std::move(is_default ? op.bound_defaults[column] : op.expressions[i]);
		}
		for (auto &[column, value] : assignments) {
			positions.push_back(column);
			value_types.push_back(TypeOf(*value));
			values.push_back(std::move(value));
		}
	}

	string GetName() const override {
		return "SLATEDB_UPDATE";
	}

	unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext &context) const override {
		return make_uniq<State>(context, *this);
	}

	SinkResultType Sink(ExecutionContext &context, DataChunk &chunk, OperatorSinkInput &input) const override {
		auto &state = input.global_state.Cast<State>();
		DataChunk rows;
		rows.Initialize(context.client, value_types);
		state.executor.Execute(chunk, rows);
		state.AppendValues(rows);
		state.AppendRowIds(chunk.data.back(), chunk.size());
		if (returning) {
			// A join may name a row twice, and the first stands.
			SelectionVector firsts(chunk.size());
			idx_t count = 0;
			for (idx_t i = 0; i < chunk.size(); i++) {
				if (state.seen.insert(FlatVector::GetData<row_t>(chunk.data.back())[i]).second) {
					firsts.set_index(count++, i);
				}
			}
			rows.Slice(firsts, count);
			Return(context.client, state, rows);
		}
		return SinkResultType::NEED_MORE_INPUT;
	}

private:
	struct State : public PendingRows {
		State(ClientContext &context, const SlateUpdate &update)
		    : PendingRows(context, update.table.catalog, update.value_types), executor(context, update.values) {
		}
		ExpressionExecutor executor;
		unordered_set<row_t> seen;
	};

	void Apply(ClientContext &, PendingRows &pending) const override {
		if (pending.row_ids.empty()) {
			return;
		}
		auto &connection = pending.transaction.connection;
		const auto columns = pending.Columns();
		connection.CheckWrite(Try(slate_update, pending.transaction.Raw(), table.id, Slice(pending.row_ids),
		                          Slice(positions), Slice(columns), connection.Probe(), &pending.changed));
	}

	SlateTable &table;
	std::vector<size_t> positions;
	vector<LogicalType> value_types;
	vector<unique_ptr<Expression>> values;
};

} // namespace

PhysicalOperator &SlateCatalog::PlanUpdate(ClientContext &, PhysicalPlanGenerator &planner, LogicalUpdate &op,
                                           PhysicalOperator &plan) {
	return PlanWrite<SlateUpdate>(planner, plan, op);
}

} // namespace slatedb
