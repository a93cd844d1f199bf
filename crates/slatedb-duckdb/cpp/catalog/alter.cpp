// ALTER TABLE. DuckDB alters an empty table of its own with the same definition, and ours is made to match.
#include "catalog/index.hpp"
#include "catalog/table.hpp"
#include "catalog/transaction.hpp"
#include "catalog/types.hpp"
#include "exec/scan.hpp"
#include "exec/write.hpp"

#include "duckdb/catalog/catalog_entry/duck_table_entry.hpp"
#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/parser/constraints/not_null_constraint.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/expression/bound_cast_expression.hpp"
#include "duckdb/planner/expression/bound_constant_expression.hpp"
#include "duckdb/planner/expression_binder/alter_binder.hpp"
#include "duckdb/planner/expression_binder/constant_binder.hpp"
#include "duckdb/planner/parsed_data/bound_create_table_info.hpp"
#include "duckdb/storage/data_table.hpp"

namespace slatedb {
namespace {

unique_ptr<Expression> BindDefault(ClientContext &context, const SlateTable &table, const ColumnDefinition &column) {
	if (!column.HasDefaultValue()) {
		return make_uniq<BoundConstantExpression>(Value(column.Type()));
	}
	const auto binder = Binder::CreateBinder(context);
	binder->SetSearchPath(table.catalog, table.schema.name);
	ConstantBinder constant_binder(*binder, context, "DEFAULT value");
	constant_binder.target_type = column.Type();
	auto copy = column.DefaultValue().Copy();
	return constant_binder.Bind(copy);
}

bool IsNotNull(const vector<unique_ptr<Constraint>> &constraints, const ColumnDefinition &column) {
	return std::any_of(constraints.begin(), constraints.end(), [&](const unique_ptr<Constraint> &constraint) {
		return constraint->type == ConstraintType::NOT_NULL &&
		       constraint->Cast<NotNullConstraint>().index == column.Logical();
	});
}

//! Gives `value` to the one field that `values` have and the type `before` lacks.
void FillNewField(const LogicalType &before, Vector &values, idx_t count, const Value &value) {
	if (before.InternalType() == PhysicalType::LIST) {
		return FillNewField(ListType::GetChildType(before), ListItems(values), ListVector::GetListSize(values), value);
	}
	auto &old_fields = StructType::GetChildTypes(before);
	auto &fields = StructType::GetChildTypes(values.GetType());
	for (idx_t i = 0; i < fields.size(); i++) {
		if (i == old_fields.size()) {
			Repeat(Field(values, i), value, count);
			Flatten(Field(values, i), count);
		} else if (fields[i].second != old_fields[i].second) {
			FillNewField(old_fields[i].second, Field(values, i), count, value);
		}
	}
}

//! New values for one column of every row, computed before the table changes.
class NewValues {
public:
	//! `value` refers to the columns `inputs`.
	NewValues(ClientContext &context, SlateTable &table, const std::vector<size_t> &inputs, const Expression &value,
	          const std::function<void(Vector &, idx_t)> &finish = {})
	    : table(table), rows(context, table.catalog, {TypeOf(value)}) {
		ExpressionExecutor executor(context, value);
		ReadRows(context, table, inputs, nullptr, [&](DataChunk &old) {
			DataChunk values;
			values.Initialize(context, {TypeOf(value)});
			executor.Execute(old, values);
			if (finish) {
				values.Flatten();
				finish(values.data[0], values.size());
			}
			rows.Append(values, old.data.back());
		});
	}

	void Store(size_t position) {
		rows.Drain(false, [&] { rows.Update(table, {position}); });
	}

private:
	SlateTable &table;
	PendingRows rows;
};

void AddColumn(ClientContext &context, SlateTable &table, const ColumnDefinition &column) {
	const auto value = BindDefault(context, table, column);
	unique_ptr<NewValues> values;
	Value fill(column.Type());
	if (value->IsVolatile()) {
		values = make_uniq<NewValues>(context, table, std::vector<size_t>(), *value);
	} else if (table.RowCount(context) > 0) {
		fill = ExpressionExecutor::EvaluateScalar(context, *value, true);
	}
	StoredColumn stored(context, column);
	const auto definition = stored.View();
	Call(slate_column_add, table.Reader(context), table.id, &definition, &ColumnBuffer(column.Type(), {fill}).View());
	if (values) {
		values->Store(column.Physical().index);
	}
}

//! For a new type, or a struct's new or dropped field.
void ReplaceColumn(ClientContext &context, SlateTable &table, AlterTableInfo &info, const ColumnDefinition &column) {
	const auto position = column.Physical().index;
	auto &before = table.GetColumns().GetColumn(column.Physical()).Type();
	std::vector<size_t> inputs;
	unique_ptr<Expression> value;
	std::function<void(Vector &, idx_t)> finish;
	if (info.alter_table_type == AlterTableType::ALTER_COLUMN_TYPE) {
		const auto binder = Binder::CreateBinder(context);
		vector<LogicalIndex> used;
		auto expression = info.Cast<ChangeColumnTypeInfo>().expression->Copy();
		value = AlterBinder(*binder, context, table, used, column.Type()).Bind(expression);
		for (const auto index : used) {
			inputs.push_back(table.GetColumns().LogicalToPhysical(index).index);
		}
	} else {
		// Structs are cast by the names of their fields.
		inputs = {position};
		value =
		    BoundCastExpression::AddCastToType(context, make_uniq<BoundReferenceExpression>(before, 0), column.Type());
	}
	if (info.alter_table_type == AlterTableType::ADD_FIELD) {
		const auto field = BindDefault(context, table, info.Cast<AddFieldInfo>().new_field);
		if (field->IsVolatile()) {
			throw NotImplementedException("SlateDB tables do not support adding a field with a volatile default");
		}
		finish = [&before, fill = ExpressionExecutor::EvaluateScalar(context, *field, true)](
		             Vector &values, idx_t count) { FillNewField(before, values, count, fill); };
	}
	StoredColumn stored(context, column);
	NewValues values(context, table, inputs, *value, finish);
	const auto definition = stored.View();
	Call(slate_column_replace, table.Reader(context), table.id, position, &definition);
	values.Store(position);
}

AlterTableType TypeOfAlter(AlterInfo &info) {
	return info.type == AlterType::ALTER_TABLE ? info.Cast<AlterTableInfo>().alter_table_type : AlterTableType::INVALID;
}

void CheckUnindexed(ClientContext &context, const SlateTable &table, AlterInfo &info) {
	const auto drops = TypeOfAlter(info) == AlterTableType::REMOVE_COLUMN;
	if ((drops || TypeOfAlter(info) == AlterTableType::ALTER_COLUMN_TYPE) && table.ColumnExists(info.GetColumnName())) {
		const auto column = table.GetColumn(info.GetColumnName()).Oid();
		table.ForEachIndex(context, [&](SlateIndex &index) {
			if (std::count(index.column_ids.begin(), index.column_ids.end(), column)) {
				throw CatalogException("Cannot %s this column: an index depends on it!",
				                       drops ? "drop" : "change the type of");
			}
		});
	}
}

} // namespace

unique_ptr<CatalogEntry> SlateTable::Rehearse(ClientContext &context, AlterInfo &info) const {
	CheckKnownTypes();
	CheckUnindexed(context, *this, info);
	// The storage is that of a table with no constraints, as DuckDB's indexes would forbid what ours allow.
	auto &scratch = Catalog::GetCatalog(context, TEMP_CATALOG);
	const auto bare = Binder::BindCreateTableCheckpoint(GetInfo(), schema);
	bare->Base().constraints.clear();
	DuckTableEntry storage(scratch, schema, *bare);
	const auto whole = Binder::BindCreateTableCheckpoint(GetInfo(), schema);
	return DuckTableEntry(scratch, schema, *whole, storage.GetStorage().shared_from_this()).AlterEntry(context, info);
}

void SlateTable::Alter(ClientContext &context, AlterInfo &info, CreateTableInfo &after) {
	auto &transaction = SlateTransaction::Get(context, catalog);
	const auto txn = transaction.Raw();
	const auto type = TypeOfAlter(info);
	if (type == AlterTableType::RENAME_TABLE) {
		Call(slate_table_rename, txn, id, Text(NameOf(after)));
	} else if (type == AlterTableType::REMOVE_COLUMN) {
		auto &column = GetColumn(info.Cast<RemoveColumnInfo>().removed_column);
		if (!column.Generated()) {
			Call(slate_column_drop, txn, id, column.Physical().index);
		}
		return Redefine(context, after);
	}

	const auto replaces = type == AlterTableType::ALTER_COLUMN_TYPE || type == AlterTableType::ADD_FIELD ||
	                      type == AlterTableType::REMOVE_FIELD;
	for (auto &column : after.columns.Physical()) {
		const auto position = column.Physical().index;
		auto was_not_null = false;
		if (position == columns.PhysicalColumnCount()) {
			AddColumn(context, *this, column);
		} else if (replaces && StringUtil::CIEquals(Spelling(info.GetColumnName()), Spelling(column.Name()))) {
			ReplaceColumn(context, *this, info.Cast<AlterTableInfo>(), column);
		} else {
			auto &old = columns.GetColumn(column.Physical());
			was_not_null = IsNotNull(constraints, old);
			if (Spelling(column.Name()) != Spelling(old.Name())) {
				Call(slate_column_rename, txn, id, position, Text(Spelling(column.Name())));
			} else if (type == AlterTableType::RENAME_FIELD) {
				Call(slate_column_set_type, txn, id, position, Text(TypeToText(context, column.Type())));
			} else if (DefaultToText(column) != DefaultToText(old)) {
				Call(slate_column_set_default, txn, id, position, Text(DefaultToText(column)));
			}
		}
		if (IsNotNull(after.constraints, column) != was_not_null) {
			Call(slate_column_set_not_null, txn, id, position, !was_not_null, transaction.connection.Probe());
		}
	}
	Redefine(context, after);
}

} // namespace slatedb
