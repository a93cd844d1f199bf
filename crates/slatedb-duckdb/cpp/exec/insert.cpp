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
		state->waits = existing && (state->transaction.MayScan(*existing) || existing->RefersToItself());
		if (create) {
			TableDefinition(context, create->Base()); // refuses a type before the query has run
		} else {
			state->table = existing;
		}
		return unique_ptr<GlobalSinkState>(std::move(state));
	}

	void Take(ClientContext &context, PendingRows &pending, DataChunk &chunk) const override {
		auto &state = pending.Cast<State>();
		checks.Verify(context, chunk);
		if (returning) {
			Return(context, state, chunk);
		}
		const PendingRows::Handover early = [&] { Insert(context, state); };
		state.Append(chunk, nullptr, state.waits ? nullptr : early);
	}

private:
	struct State : public PendingRows {
		using PendingRows::PendingRows;
		optional_ptr<SlateTable> table;
		//! Its rows are inserted only at its end, since it may be reading the table, or they may refer to each other.
		bool waits = false;
	};

	void Apply(ClientContext &context, PendingRows &pending) const override {
		auto &state = pending.Cast<State>();
		Target(context, state);
		state.Drain(state.waits && state.table->RefersToItself(), [&] { Insert(context, state); });
	}

	SlateTable &Target(ClientContext &context, State &state) const {
		if (!state.table) {
			state.table = schema.CreateTable(schema.GetCatalogTransaction(context), *create)->Cast<SlateTable>();
		}
		return *state.table;
	}

	void Insert(ClientContext &context, State &state) const {
		auto &transaction = state.transaction;
		const auto table = Target(context, state).id;
		const auto columns = state.Columns();
		transaction.CheckWrite(
		    Try(slate_insert, transaction.Raw(), table, Slice(columns), transaction.connection.Probe()));
		state.changed += state.rows;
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
