// ALTER TABLE.
#include "table.hpp"
#include "transaction.hpp"

#include "duckdb/common/enum_util.hpp"
#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/expression_binder/constant_binder.hpp"

namespace slatedb {
namespace {

unique_ptr<Expression> BindDefault(ClientContext &context, const ParsedExpression &value, const LogicalType &type) {
	const auto binder = Binder::CreateBinder(context);
	ConstantBinder constant_binder(*binder, context, "DEFAULT value");
	constant_binder.target_type = type;
	auto copy = value.Copy();
	return constant_binder.Bind(copy);
}

void AddColumn(ClientContext &context, const slate_txn *txn, const SlateTable &table, AddColumnInfo &info) {
	auto &column = info.new_column;
	if (info.if_column_not_exists && table.ColumnExists(column.Name())) {
		return;
	}
	Binder::CreateBinder(context)->BindLogicalType(column.TypeMutable());
	Value fill(column.Type());
	if (column.HasDefaultValue()) {
		const auto value = BindDefault(context, column.DefaultValue(), column.Type());
		// Without IF NOT EXISTS, DuckDB itself turns such a default into an UPDATE.
		if (value->IsVolatile()) {
			throw NotImplementedException("SlateDB tables do not support IF NOT EXISTS with a volatile default");
		}
		fill = ExpressionExecutor::EvaluateScalar(context, *value, true);
	}
	StoredColumn stored(context, column);
	const auto definition = stored.View();
	Call(slate_column_add, txn, table.id, &definition, &ColumnBuffer(column.Type(), {fill}).View());
}

} // namespace

void SlateTable::Alter(ClientContext &context, AlterTableInfo &info) const {
	auto &transaction = SlateTransaction::Get(context, catalog);
	const auto txn = transaction.Raw();
	const auto position = [&](Identifier column) { return size_t(GetColumnIndex(column).index); };
	const auto set_not_null = [&](const Identifier &column, bool not_null) {
		Call(slate_column_set_not_null, txn, id, position(column), not_null, transaction.connection.Probe());
	};

	switch (info.alter_table_type) {
	case AlterTableType::RENAME_TABLE:
		return Call(slate_table_rename, txn, id, Text(Spelling(info.Cast<RenameTableInfo>().new_table_name)));
	case AlterTableType::ADD_COLUMN:
		return AddColumn(context, txn, *this, info.Cast<AddColumnInfo>());
	case AlterTableType::REMOVE_COLUMN: {
		auto &remove = info.Cast<RemoveColumnInfo>();
		if (!remove.if_column_exists || ColumnExists(remove.removed_column)) {
			Call(slate_column_drop, txn, id, position(remove.removed_column));
		}
		return;
	}
	case AlterTableType::RENAME_COLUMN: {
		auto &rename = info.Cast<RenameColumnInfo>();
		return Call(slate_column_rename, txn, id, position(rename.old_name), Text(Spelling(rename.new_name)));
	}
	case AlterTableType::SET_DEFAULT: {
		auto &set = info.Cast<SetDefaultInfo>();
		const auto column = position(AlteredColumn(set));
		if (set.expression) {
			BindDefault(context, *set.expression, GetColumn(LogicalIndex(column)).Type());
		}
		return Call(slate_column_set_default, txn, id, column, Text(DefaultToText(set.expression.get())));
	}
	case AlterTableType::SET_NOT_NULL:
		return set_not_null(AlteredColumn(info.Cast<SetNotNullInfo>()), true);
	case AlterTableType::DROP_NOT_NULL:
		return set_not_null(AlteredColumn(info.Cast<DropNotNullInfo>()), false);
	default:
		throw NotImplementedException("SlateDB tables do not support %s",
		                              StringUtil::Replace(EnumUtil::ToString(info.alter_table_type), "_", " "));
	}
}

} // namespace slatedb
