// INSERT and CREATE TABLE AS. The Appender also comes here.
#include "exec/write.hpp"

#include "duckdb/planner/operator/logical_create_table.hpp"
#include "duckdb/planner/operator/logical_insert.hpp"

namespace slatedb {
namespace {

class SlateInsert : public SlateWrite {
public:
	SlateInsert(PhysicalPlan &plan, ClientContext &context, const WriteTarget &target)
	    : SlateWrite(plan, target), schema(target.table.schema.Cast<SlateSchema>()), name(Spelling(target.table.name)),
	      row_types(target.table.GetTypes()), checks(target.table, target.constraints) {
		checks.AddGeneratedColumns(context, target.table);
	}
	SlateInsert(PhysicalPlan &plan, LogicalCreateTable &op)
	    : SlateWrite(plan, op.types, op.estimated_cardinality, false), schema(op.schema.Cast<SlateSchema>()),
	      name(NameOf(op.info->Base())), row_types(op.info->Base().columns.GetColumnTypes()),
	      create(std::move(op.info)) {
	}

	string GetName() const override {
		return create ? "SLATEDB_CREATE_TABLE_AS" : "SLATEDB_INSERT";
	}

	unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext &context) const override {
		auto state = make_uniq<State>(context, schema.catalog, row_types);
		const auto existing = schema.FindTable(context, name);
		state->reads_target = existing && state->transaction.MayScan(*existing);
		if (create) {
			TableDefinition(context, create->Base()); // refuses a type before the query has run
		} else {
			state->table = existing;
		}
		return unique_ptr<GlobalSinkState>(std::move(state));
	}

	void Take(ClientContext &context, PendingRows &pending, DataChunk &chunk) const override {
		static constexpr idx_t ROWS_AT_ONCE = 65536;
		auto &state = pending.Cast<State>();
		checks.Verify(context, chunk);
		state.AppendValues(chunk);
		if (returning) {
			Return(context, state, chunk);
		}
		// Handing rows over early spares a bulk load a second copy of itself.
		if (!state.reads_target && state.value_rows >= ROWS_AT_ONCE) {
			Apply(context, state);
		}
	}

private:
	struct State : public PendingRows {
		using PendingRows::PendingRows;
		optional_ptr<SlateTable> table;
		bool reads_target = false;
	};

	void Apply(ClientContext &context, PendingRows &pending) const override {
		auto &state = pending.Cast<State>();
		if (!state.table) {
			state.table = schema.CreateTable(schema.GetCatalogTransaction(context), *create)->Cast<SlateTable>();
		}
		if (state.value_rows == 0) {
			return;
		}
		auto &connection = state.transaction.connection;
		const auto columns = state.Columns();
		connection.CheckWrite(
		    Try(slate_insert, state.transaction.Raw(), state.table->id, Slice(columns), connection.Probe()));
		state.changed += state.value_rows;
		state.ClearValues();
	}

	SlateSchema &schema;
	const string name;
	const vector<LogicalType> row_types;
	RowChecks checks;
	const unique_ptr<BoundCreateTableInfo> create;
};

} // namespace

PhysicalOperator &MakeInsert(ClientContext &context, PhysicalPlanGenerator &planner, const WriteTarget &target) {
	return planner.Make<SlateInsert>(context, target);
}

PhysicalOperator &SlateCatalog::PlanInsert(ClientContext &context, PhysicalPlanGenerator &planner, LogicalInsert &op,
                                           optional_ptr<PhysicalOperator> plan) {
	auto &rows = op.column_index_map.empty() ? *plan : planner.ResolveDefaultsProjection(op, *plan);
	return Feed(MakeInsert(context, planner, WriteTarget(op)), rows);
}

PhysicalOperator &SlateCatalog::PlanCreateTableAs(ClientContext &, PhysicalPlanGenerator &planner,
                                                  LogicalCreateTable &op, PhysicalOperator &plan) {
	return Feed(planner.Make<SlateInsert>(op), plan);
}

} // namespace slatedb
