#include "catalog/index.hpp"

#include "catalog/table.hpp"
#include "catalog/types.hpp"

#include "duckdb/parser/statement/create_statement.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/expression_binder/index_binder.hpp"
#include "duckdb/planner/operator/logical_get.hpp"

namespace slatedb {

unique_ptr<LogicalOperator> SlateCatalog::BindCreateIndex(Binder &binder, CreateStatement &statement,
                                                          TableCatalogEntry &table, unique_ptr<LogicalOperator> scan) {
	auto &info = statement.info->Cast<CreateIndexInfo>();
	if (!StringUtil::CIEquals(info.index_type, "ART")) {
		throw BinderException("Unknown index type: " + info.index_type);
	}
	table.Cast<SlateTable>().CheckKnownTypes();
	info.table = table.name;
	info.dependencies.AddDependency(table);
	IndexBinder expressions(binder, binder.context);
	expressions.SetCatalogLookupCallback([&](CatalogEntry &entry) {
		if (&entry.ParentCatalog() == this) {
			info.dependencies.AddDependency(entry);
		}
	});
	for (auto &expression : info.expressions) {
		auto copy = expression->Copy();
		const auto bound = expressions.Bind(copy);
		if (!bound->IsConsistent()) {
			throw BinderException("Index keys cannot contain expressions with side effects.");
		}
		if (info.constraint_type != IndexConstraintType::NONE &&
		    bound->GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) {
			throw NotImplementedException("SlateDB tables do not support a unique index on an expression");
		}
		CheckKeyType(TypeOf(*bound));
	}
	for (auto &column : scan->Cast<LogicalGet>().GetColumnIds()) {
		if (column.IsRowIdColumn()) {
			throw BinderException("cannot create an index on the rowid");
		}
		info.column_ids.push_back(column.GetPrimaryIndex());
	}
	if (info.column_ids.empty()) {
		throw BinderException("CREATE INDEX does not refer to any columns in the base table!");
	}
	return PlanAlter(make_uniq<AddIndexInfo>(AlterEntryOf(table), std::move(statement.info)));
}

unique_ptr<LogicalOperator> SlateCatalog::BindAlterAddIndex(Binder &, TableCatalogEntry &, unique_ptr<LogicalOperator>,
                                                            unique_ptr<CreateIndexInfo>,
                                                            unique_ptr<AlterTableInfo> alter) {
	return PlanAlter(std::move(alter));
}

void SlateIndex::SpeedUpLookups(ClientContext &context, const SlateTable &indexed) const {
	const auto is_column = [](auto &key) { return key->GetExpressionClass() == ExpressionClass::COLUMN_REF; };
	std::vector<size_t> positions;
	for (const auto id : column_ids) {
		auto &column = indexed.GetColumn(LogicalIndex(id));
		if (column.Generated() || !ComparesAsStored(column.Type())) {
			return;
		}
		positions.push_back(column.Physical().index);
	}
	if (std::all_of(parsed_expressions.begin(), parsed_expressions.end(), is_column)) {
		const slate_name stored {Text(Spelling(schema.name)), SLATE_INDEX, Text(Spelling(name))};
		Call(slate_index_columns, indexed.Reader(context), stored, indexed.id, Slice(positions));
	}
}

void SlateTable::ForEachIndex(ClientContext &context, const std::function<void(SlateIndex &)> &callback) const {
	schema.Scan(context, CatalogType::INDEX_ENTRY, [&](CatalogEntry &entry) {
		if (StringUtil::CIEquals(Spelling(entry.Cast<SlateIndex>().GetTableName()), Spelling(name))) {
			callback(entry.Cast<SlateIndex>());
		}
	});
}

} // namespace slatedb
