// UPDATE.
#include "exec/write.hpp"

#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/planner/expression/bound_cast_expression.hpp"
#include "duckdb/planner/operator/logical_update.hpp"
#include "duckdb/storage/table_storage_info.hpp"

namespace slatedb {
namespace {

class SlateUpdate : public SlateWrite {
public:
	SlateUpdate(PhysicalPlan &plan, const WriteTarget &target, map<size_t, unique_ptr<Expression>> assignments)
	    : SlateWrite(plan, target), table(target.table), checks(table, target.constraints) {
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

	void Take(ClientContext &context, PendingRows &pending, DataChunk &chunk) const override {
		auto &state = pending.Cast<State>();
		DataChunk rows;
		rows.Initialize(context, value_types);
		state.executor.Execute(chunk, rows);
		checks.Verify(context, rows, positions);
		state.Append(rows, chunk.data.back());
	}

private:
	struct State : public PendingRows {
		State(ClientContext &context, const SlateUpdate &update)
		    : PendingRows(context, update.table.catalog, update.value_types), executor(context, update.values) {
		}
		ExpressionExecutor executor;
	};

	void Apply(ClientContext &context, PendingRows &pending) const override {
		// Keys need hold only after the whole statement.
		pending.Drain(pending.HasSeveralBatches() && SetsKey(context), [&] {
			pending.Update(table, positions);
			if (returning) {
				ReturnStored(context, pending, table);
			}
		});
	}

	bool SetsKey(ClientContext &context) const {
		const auto keys = table.GetStorageInfo(context).index_info;
		return std::any_of(keys.begin(), keys.end(), [&](const IndexInfo &key) {
			const auto has = [&](size_t position) { return key.column_set.count(position) != 0; };
			return (key.is_unique || table.RefersToItself()) && std::any_of(positions.begin(), positions.end(), has);
		});
	}

	SlateTable &table;
	const RowChecks checks;
	std::vector<size_t> positions;
	vector<LogicalType> value_types;
	vector<unique_ptr<Expression>> values;
};

} // namespace

PhysicalOperator &MakeUpdate(ClientContext &context, PhysicalPlanGenerator &planner, const WriteTarget &target,
                             const vector<PhysicalIndex> &columns, vector<unique_ptr<Expression>> values,
                             const vector<unique_ptr<Expression>> &defaults) {
	map<size_t, unique_ptr<Expression>> assignments;
	for (idx_t i = 0; i < columns.size(); i++) {
		const auto is_default = values[i]->GetExpressionType() == ExpressionType::VALUE_DEFAULT;
		auto value = is_default ? defaults[columns[i].index]->Copy() : std::move(values[i]);
		auto &type = target.table.GetColumns().GetColumn(columns[i]).Type();
		assignments[columns[i].index] = BoundCastExpression::AddCastToType(context, std::move(value), type);
	}
	return planner.Make<SlateUpdate>(target, std::move(assignments));
}

PhysicalOperator &SlateCatalog::PlanUpdate(ClientContext &context, PhysicalPlanGenerator &planner, LogicalUpdate &op,
                                           PhysicalOperator &plan) {
	auto &update =
	    MakeUpdate(context, planner, WriteTarget(op), op.columns, std::move(op.expressions), op.bound_defaults);
	return Feed(update, plan);
}

} // namespace slatedb
