// Between DuckDB's description of a table and the stored one.
#include "table.hpp"
#include "types.hpp"

#include "duckdb/parser/constraints/not_null_constraint.hpp"
#include "duckdb/parser/constraints/unique_constraint.hpp"

namespace slatedb {

string DefaultToText(optional_ptr<const ParsedExpression> expression) {
	if (!expression) {
		return {};
	}
	auto text = expression->ToString();
	ParseExpressions(text); // text that does not parse would lock everyone out of the table
	return text;
}

StoredColumn::StoredColumn(ClientContext &context, const ColumnDefinition &column)
    : name(Spelling(column.Name())), type(TypeToText(context, column.Type())),
      default_value(column.HasDefaultValue() ? DefaultToText(column.DefaultValue()) : string()), shape(column.Type()) {
	if (column.Generated()) {
		throw NotImplementedException("SlateDB tables do not support generated columns");
	}
}

slate_column_def StoredColumn::View() {
	return {Text(name), Text(type), Text(default_value), not_null, &shape.View()};
}

TableDefinition::TableDefinition(ClientContext &context, const CreateTableInfo &info) : name(NameOf(info)) {
	for (auto &column : info.columns.Logical()) {
		columns.emplace_back(context, column);
	}
	for (auto &constraint : info.constraints) {
		switch (constraint->type) {
		case ConstraintType::NOT_NULL:
			columns[constraint->Cast<NotNullConstraint>().index.index].not_null = true;
			break;
		case ConstraintType::UNIQUE: {
			auto &unique = constraint->Cast<UniqueConstraint>();
			if (!unique.IsPrimaryKey()) {
				throw NotImplementedException("SlateDB tables do not support UNIQUE constraints, only a primary key");
			}
			for (const auto index : unique.GetLogicalIndexes(info.columns)) {
				// The store tells keys apart by their bytes, and these have equal values that differ in them.
				auto &type = info.columns.GetColumn(index).Type();
				if (type.IsNested() || type.IsFloating() || type.id() == LogicalTypeId::INTERVAL) {
					throw NotImplementedException("SlateDB tables do not support a primary key of type %s",
					                              type.ToString());
				}
				key.push_back(index.index);
			}
			break;
		}
		default:
			throw NotImplementedException("SlateDB tables do not support %s constraints",
			                              constraint->type == ConstraintType::CHECK ? "CHECK" : "FOREIGN KEY");
		}
	}
}

const slate_table_def &TableDefinition::View(const string &schema) {
	column_views.clear();
	for (auto &column : columns) {
		column_views.push_back(column.View());
	}
	view = {Text(schema), Text(name), Slice(column_views), Slice(key)};
	return view;
}

shared_ptr<SlateTable> SlateTable::FromStored(ClientContext &context, SlateSchema &schema, const slate_table &table) {
	auto &stored = *table.definition;
	CreateTableInfo info(schema, Identifier(ToString(stored.name)));
	for (idx_t i = 0; i < stored.columns.size; i++) {
		auto &column = stored.columns.data[i];
		ColumnDefinition definition(Identifier(ToString(column.name)), ParseType(context, ToString(column.type)));
		if (column.default_value.size) {
			definition.SetDefaultValue(std::move(ParseExpressions(ToString(column.default_value))[0]));
		}
		info.columns.AddColumn(std::move(definition));
		if (column.not_null) {
			info.constraints.push_back(make_uniq<NotNullConstraint>(LogicalIndex(i)));
		}
	}
	vector<Identifier> key;
	for (idx_t i = 0; i < stored.key.size; i++) {
		key.emplace_back(ToString(stored.columns.data[stored.key.data[i]].name));
	}
	if (key.size() == 1) {
		info.constraints.push_back(make_uniq<UniqueConstraint>(LogicalIndex(stored.key.data[0]), key[0], true));
	} else if (!key.empty()) {
		info.constraints.push_back(make_uniq<UniqueConstraint>(std::move(key), true));
	}
	return make_shared_ptr<SlateTable>(schema, info, table.id);
}

} // namespace slatedb
