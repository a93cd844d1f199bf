// VACUUM and ANALYZE of a table have nothing to do: each batch has its statistics, and upkeep gives space back.
#include "catalog/catalog.hpp"
#include "extension.hpp"

#include "duckdb/main/database.hpp"
#include "duckdb/planner/operator/logical_empty_result.hpp"
#include "duckdb/planner/operator/logical_vacuum.hpp"
#include "duckdb/planner/planner_extension.hpp"

namespace slatedb {
namespace {

void SkipVacuum(PlannerExtensionInput &, BoundStatement &statement) {
	if (statement.plan && statement.plan->type == LogicalOperatorType::LOGICAL_VACUUM) {
		auto &vacuum = statement.plan->Cast<LogicalVacuum>();
		if (vacuum.HasTable() && vacuum.GetTable().catalog.GetCatalogType() == SlateCatalog::TYPE) {
			statement.plan = make_uniq<LogicalEmptyResult>(std::move(statement.plan));
		}
	}
}

} // namespace

void RegisterVacuum(DatabaseInstance &db) {
	PlannerExtension skip;
	skip.post_bind_function = SkipVacuum;
	PlannerExtension::Register(db.config, std::move(skip));
}

} // namespace slatedb
