// MERGE, which INSERT ... ON CONFLICT is bound as too. DuckDB joins source and target, and each row of the join goes to
// the first clause that fits it. DuckDB's own operator would apply the clauses in an order that trips over keys.
#include "exec/write.hpp"

#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/planner/expression/bound_cast_expression.hpp"
#include "duckdb/planner/operator/logical_merge_into.hpp"

namespace slatedb {
namespace {

struct Clause {
	MergeActionCondition match;
	MergeActionType action;
	unique_ptr<Expression> condition;
	//! The row to insert, or the message of an error.
	vector<unique_ptr<Expression>> values;
	optional_ptr<const SlateWrite> write;
};

//! Without a copy of the values.
void SliceRows(DataChunk &all, const std::vector<idx_t> &rows, DataChunk &some) {
	SelectionVector selection(rows.size());
	for (idx_t i = 0; i < rows.size(); i++) {
		selection.set_index(i, rows[i]);
	}
	some.InitializeEmpty(all.GetTypes());
	some.Slice(all, selection, rows.size());
}

class SlateMerge : public SlateWrite {
public:
	SlateMerge(PhysicalPlan &plan, LogicalMergeInto &op, std::vector<Clause> clauses)
	    : SlateWrite(plan, WriteTarget(op)), catalog(op.table.catalog), row_id_index(op.row_id_start),
	      source_marker(op.source_marker), clauses(std::move(clauses)) {
	}

	string GetName() const override {
		return "SLATEDB_MERGE";
	}

	unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext &context) const override {
		auto state = make_uniq<State>(context, catalog, vector<LogicalType>());
		for (auto &clause : clauses) {
			state->of_clauses.push_back(clause.write ? clause.write->GetGlobalSinkState(context) : nullptr);
		}
		return unique_ptr<GlobalSinkState>(std::move(state));
	}

	void Take(ClientContext &context, PendingRows &pending, DataChunk &chunk) const override {
		auto waiting = ByMatch(chunk);
		for (idx_t i = 0; i < clauses.size(); i++) {
			auto &clause = clauses[i];
			const auto taken = TakeFitting(context, clause, chunk, waiting[clause.match]);
			if (taken.empty() || clause.action == MergeActionType::MERGE_DO_NOTHING) {
				continue;
			}
			DataChunk rows, values;
			SliceRows(chunk, taken, rows);
			if (!clause.values.empty()) {
				vector<LogicalType> value_types;
				for (auto &value : clause.values) {
					value_types.push_back(TypeOf(*value));
				}
				values.Initialize(context, value_types);
				ExpressionExecutor(context, clause.values).Execute(rows, values);
			}
			if (!clause.write) {
				Fail(clause, values);
			}
			auto &own = pending.Cast<State>().of_clauses[i]->Cast<PendingRows>();
			clause.write->Take(context, own, clause.values.empty() ? rows : values);
			pending.changed += taken.size();
		}
	}

	// Keys are given up before they are taken.
	void Apply(ClientContext &context, PendingRows &pending) const override {
		auto &states = pending.Cast<State>().of_clauses;
		for (const auto action :
		     {MergeActionType::MERGE_DELETE, MergeActionType::MERGE_UPDATE, MergeActionType::MERGE_INSERT}) {
			for (idx_t i = 0; i < clauses.size(); i++) {
				if (clauses[i].action == action) {
					clauses[i].write->Apply(context, states[i]->Cast<PendingRows>());
				}
			}
		}
		for (idx_t i = 0; i < clauses.size(); i++) {
			if (states[i] && states[i]->Cast<PendingRows>().returned) {
				ReturnWithAction(context, pending, clauses[i].action, *states[i]->Cast<PendingRows>().returned);
			}
		}
	}

private:
	struct State : public PendingRows {
		using PendingRows::PendingRows;
		vector<unique_ptr<GlobalSinkState>> of_clauses;
	};

	map<MergeActionCondition, std::vector<idx_t>> ByMatch(DataChunk &chunk) const {
		const auto is_null = [&](idx_t column, idx_t row) { return FlatVector::IsNull(chunk.data[column], row); };
		Flatten(chunk.data[row_id_index], chunk.size());
		if (source_marker.IsValid()) {
			Flatten(chunk.data[source_marker.GetIndex()], chunk.size());
		}
		map<MergeActionCondition, std::vector<idx_t>> rows;
		for (idx_t row = 0; row < chunk.size(); row++) {
			auto match = MergeActionCondition::WHEN_MATCHED;
			if (source_marker.IsValid() && is_null(source_marker.GetIndex(), row)) {
				match = MergeActionCondition::WHEN_NOT_MATCHED_BY_SOURCE;
			} else if (is_null(row_id_index, row)) {
				match = MergeActionCondition::WHEN_NOT_MATCHED_BY_TARGET;
			}
			rows[match].push_back(row);
		}
		return rows;
	}

	//! Takes those rows out of `waiting` that meet the clause's condition.
	static std::vector<idx_t> TakeFitting(ClientContext &context, const Clause &clause, DataChunk &chunk,
	                                      std::vector<idx_t> &waiting) {
		if (!clause.condition || waiting.empty()) {
			return std::exchange(waiting, {});
		}
		DataChunk rows;
		SliceRows(chunk, waiting, rows);
		SelectionVector fitting(STANDARD_VECTOR_SIZE);
		const auto count = ExpressionExecutor(context, *clause.condition).SelectExpression(rows, fitting);
		std::vector<bool> fits(waiting.size());
		for (idx_t i = 0; i < count; i++) {
			fits[fitting.get_index(i)] = true;
		}
		std::vector<idx_t> taken, left;
		for (idx_t i = 0; i < waiting.size(); i++) {
			(fits[i] ? taken : left).push_back(waiting[i]);
		}
		waiting = std::move(left);
		return taken;
	}

	[[noreturn]] static void Fail(const Clause &clause, DataChunk &message) {
		string text = "WHEN MATCHED";
		if (clause.match != MergeActionCondition::WHEN_MATCHED) {
			const auto by_source = clause.match == MergeActionCondition::WHEN_NOT_MATCHED_BY_SOURCE;
			text = by_source ? "WHEN NOT MATCHED BY SOURCE" : "WHEN NOT MATCHED";
		}
		text += clause.condition ? " AND " + clause.condition->ToString() : "";
		text += clause.values.empty() ? "" : ": " + message.data[0].GetValue(0).ToString();
		throw ConstraintException("Merge error condition %s", text);
	}

	void ReturnWithAction(ClientContext &context, PendingRows &pending, MergeActionType action,
	                      ColumnDataCollection &returned) const {
		const Value word(action == MergeActionType::MERGE_INSERT   ? "INSERT"
		                 : action == MergeActionType::MERGE_UPDATE ? "UPDATE"
		                                                           : "DELETE");
		for (auto &plain : returned.Chunks()) {
			DataChunk rows;
			rows.Initialize(context, types);
			SetRows(rows, plain.size());
			for (idx_t i = 0; i < plain.ColumnCount(); i++) {
				rows.data[i].Reference(plain.data[i]);
			}
			Repeat(rows.data.back(), word, plain.size());
			Return(context, pending, rows);
		}
	}

	Catalog &catalog;
	const idx_t row_id_index;
	const optional_idx source_marker;
	const std::vector<Clause> clauses;
};

vector<unique_ptr<Expression>> WholeRow(ClientContext &context, LogicalMergeInto &op, BoundMergeIntoAction &insert) {
	vector<unique_ptr<Expression>> row;
	for (auto &column : op.table.GetColumns().Physical()) {
		const auto position = column.Physical();
		const auto given = insert.column_index_map.empty() ? position.index : insert.column_index_map[position];
		auto value = given == DConstants::INVALID_INDEX ? op.bound_defaults[position.index]->Copy()
		                                                : std::move(insert.expressions[given]);
		row.push_back(BoundCastExpression::AddCastToType(context, std::move(value), column.Type()));
	}
	return row;
}

} // namespace

PhysicalOperator &SlateCatalog::PlanMergeInto(ClientContext &context, PhysicalPlanGenerator &planner,
                                              LogicalMergeInto &op, PhysicalOperator &plan) {
	WriteTarget target(op);
	if (target.returning) {
		target.output.pop_back(); // the name of the action
	}
	std::vector<Clause> clauses;
	for (auto &[match, actions] : op.actions) {
		for (auto &action : actions) {
			Clause clause {match, action->action_type, std::move(action->condition), {}, nullptr};
			PhysicalOperator *write = nullptr;
			if (clause.action == MergeActionType::MERGE_INSERT) {
				clause.values = WholeRow(context, op, *action);
				write = &MakeInsert(context, planner, target);
			} else if (clause.action == MergeActionType::MERGE_UPDATE) {
				write = &MakeUpdate(context, planner, target, action->columns, std::move(action->expressions),
				                    op.bound_defaults);
			} else if (clause.action == MergeActionType::MERGE_DELETE) {
				write = &MakeDelete(planner, target, op.row_id_start);
			} else {
				clause.values = std::move(action->expressions);
			}
			clause.write = static_cast<SlateWrite *>(write);
			clauses.push_back(std::move(clause));
		}
	}
	return Feed(planner.Make<SlateMerge>(op, std::move(clauses)), plan);
}

} // namespace slatedb
