// Between DuckDB's description of a table, and the columns and keys that the store has.
#include "catalog/index.hpp"
#include "catalog/table.hpp"
#include "catalog/transaction.hpp"
#include "catalog/types.hpp"

#include "duckdb/parser/constraints/foreign_key_constraint.hpp"
#include "duckdb/parser/constraints/not_null_constraint.hpp"
#include "duckdb/parser/constraints/unique_constraint.hpp"

namespace slatedb {
namespace {

std::vector<size_t> KeyOf(const ColumnList &columns, const UniqueConstraint &unique) {
	std::vector<size_t> key;
	for (const auto index : unique.GetLogicalIndexes(columns)) {
		CheckKeyType(columns.GetColumn(index).Type());
		key.push_back(columns.LogicalToPhysical(index).index);
	}
	return key;
}

std::vector<size_t> PositionsOf(const vector<PhysicalIndex> &indexes) {
	std::vector<size_t> positions;
	for (const auto index : indexes) {
		positions.push_back(index.index);
	}
	return positions;
}

} // namespace

string DefaultToText(const ColumnDefinition &column) {
	return column.HasDefaultValue() ? column.DefaultValue().ToString() : string();
}

StoredColumn::StoredColumn(ClientContext &context, const ColumnDefinition &column)
    : name(Spelling(column.Name())), type(TypeToText(context, column.Type())), default_value(DefaultToText(column)),
      shape(column.Type()) {
}

slate_column_def StoredColumn::View() {
	return {Text(name), Text(type), Text(default_value), not_null, &shape.View()};
}

TableDefinition::TableDefinition(ClientContext &context, const CreateTableInfo &info) : name(NameOf(info)) {
	for (auto &column : info.columns.Physical()) {
		columns.emplace_back(context, column);
	}
	for (auto &constraint : info.constraints) {
		if (constraint->type == ConstraintType::NOT_NULL) {
			columns[info.columns.LogicalToPhysical(constraint->Cast<NotNullConstraint>().index).index].not_null = true;
		} else if (constraint->type == ConstraintType::UNIQUE) {
			KeyOf(info.columns, constraint->Cast<UniqueConstraint>());
		}
	}
}

const slate_table_def &TableDefinition::View(const string &schema) {
	column_views.clear();
	for (auto &column : columns) {
		column_views.push_back(column.View());
	}
	view = {Text(schema), Text(name), Slice(column_views), {}};
	return view;
}

void SetRules(SlateTransaction &transaction, uint64_t table, const CreateTableInfo &info,
              std::vector<std::vector<size_t>> unique) {
	std::vector<size_t> primary_key;
	std::deque<std::vector<size_t>> kept;
	std::vector<slate_foreign_key> foreign_keys;
	for (auto &constraint : info.constraints) {
		if (constraint->type == ConstraintType::UNIQUE) {
			auto &key = constraint->Cast<UniqueConstraint>();
			(key.IsPrimaryKey() ? primary_key : unique.emplace_back()) = KeyOf(info.columns, key);
		} else if (constraint->type == ConstraintType::FOREIGN_KEY) {
			auto &foreign = constraint->Cast<ForeignKeyConstraint>();
			if (foreign.info.IsAppendConstraint()) {
				// By name, as DuckDB does not keep these positions current when a column is dropped.
				const auto own = [&](const vector<Identifier> &names) {
					return KeyOf(info.columns, UniqueConstraint(names, false));
				};
				const auto to_itself = foreign.info.IsDeleteConstraint();
				auto &columns = kept.emplace_back(own(foreign.fk_columns));
				auto &key = kept.emplace_back(to_itself ? own(foreign.pk_columns) : PositionsOf(foreign.info.pk_keys));
				foreign_keys.push_back(
				    {Slice(columns), to_itself ? slate_text {} : Text(Spelling(foreign.info.table)), Slice(key)});
			}
		}
	}
	std::vector<slate_slice<size_t>> unique_views;
	for (auto &key : unique) {
		unique_views.push_back(Slice(key));
	}
	Description description(info);
	// The store knows of these from the foreign keys.
	auto &used = description.uses;
	const auto is_table = [](const EntryName &entry) { return entry.type == CatalogType::TABLE_ENTRY; };
	used.erase(std::remove_if(used.begin(), used.end(), is_table), used.end());
	const auto uses = description.UseViews();
	const slate_rules rules {Slice(primary_key), Slice(unique_views), Slice(foreign_keys), Slice(uses),
	                         Text(description.bytes)};
	const auto result = Try(slate_table_set_rules, transaction.Raw(), table, &rules, transaction.connection.Probe());
	// After a catalog error the transaction would go on, with a statement half done.
	if (result.status == SLATE_CATALOG) {
		throw InvalidInputException(result.message);
	}
	result.Check();
}

void SlateTable::Redefine(ClientContext &context, CreateInfo &info) const {
	CheckKnownTypes();
	std::vector<std::vector<size_t>> indexed;
	ForEachIndex(context, [&](SlateIndex &index) {
		if (index.IsUnique()) {
			auto &key = indexed.emplace_back();
			for (const auto column : index.column_ids) {
				key.push_back(columns.LogicalToPhysical(LogicalIndex(column)).index);
			}
		}
	});
	SetRules(SlateTransaction::Get(context, catalog), id, info.Cast<CreateTableInfo>(), std::move(indexed));
}

shared_ptr<SlateTable> SlateTable::FromText(ClientContext &context, SlateSchema &schema, const slate_entry &table) {
	auto &stored = *table.table;
	CreateTableInfo info(schema, Identifier(ToString(stored.name)));
	map<idx_t, string> unknown_types;
	for (idx_t i = 0; i < stored.columns.len; i++) {
		auto &column = stored.columns.data[i];
		LogicalType type;
		try {
			type = ParseType(context, ToString(column.host_type));
		} catch (const std::exception &error) {
			type = WithAlias(LogicalType::BLOB, ToString(column.host_type));
			unknown_types[i] = ErrorData(error).RawMessage();
		}
		ColumnDefinition definition(Identifier(ToString(column.name)), type);
		if (column.default_value.len) {
			definition.SetDefaultValue(std::move(ParseExpressions(ToString(column.default_value))[0]));
		}
		info.columns.AddColumn(std::move(definition));
		if (column.not_null) {
			info.constraints.push_back(make_uniq<NotNullConstraint>(LogicalIndex(i)));
		}
	}
	vector<Identifier> key;
	for (idx_t i = 0; i < stored.key.len; i++) {
		key.emplace_back(ToString(stored.columns.data[stored.key.data[i]].name));
	}
	if (key.size() == 1) {
		info.constraints.push_back(make_uniq<UniqueConstraint>(LogicalIndex(stored.key.data[0]), key[0], true));
	} else if (!key.empty()) {
		info.constraints.push_back(make_uniq<UniqueConstraint>(std::move(key), true));
	}
	auto entry = make_shared_ptr<SlateTable>(schema, info, table.id);
	entry->unknown_types = std::move(unknown_types);
	return entry;
}

void SlateTable::CheckKnownTypes(optional_idx column) const {
	for (auto &[position, complaint] : unknown_types) {
		if (!column.IsValid() || column.GetIndex() == position) {
			auto &unknown = GetColumn(LogicalIndex(position));
			throw CatalogException(
			    "Column \"%s\" of table \"%s\" has the type %s. LOAD the extension that defines it.\n%s",
			    Spelling(unknown.Name()), Spelling(name), unknown.Type().GetAlias(), complaint);
		}
	}
}

} // namespace slatedb
