#include "schema.hpp"

#include "table.hpp"
#include "transaction.hpp"

#include "duckdb/parser/parsed_data/alter_info.hpp"
#include "duckdb/parser/parsed_data/drop_info.hpp"
#include "duckdb/planner/parsed_data/bound_create_table_info.hpp"

namespace slatedb {

optional_ptr<SlateTable> SlateSchema::FindTable(ClientContext &context, const string &table) {
	optional_ptr<SlateTable> found;
	const auto wanted = Text(table);
	auto &transaction = SlateTransaction::Get(context, catalog);
	transaction.FindTables(context, Spelling(name), &wanted, [&](SlateTable &entry) { found = entry; });
	return found;
}

SlateSchema::Entry SlateSchema::CreateTable(CatalogTransaction transaction, BoundCreateTableInfo &info) {
	auto &context = transaction.GetContext();
	auto &base = info.Base();
	const auto existing = FindTable(context, NameOf(base));
	if (existing && base.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT) {
		return nullptr;
	}
	if (existing && base.on_conflict != OnCreateConflict::REPLACE_ON_CONFLICT) {
		throw CatalogException::EntryAlreadyExists(CatalogType::TABLE_ENTRY, Identifier(NameOf(base)));
	}
	TableDefinition definition(context, base); // may refuse, so it comes before the drop
	const auto txn = SlateTransaction::Get(context, catalog).Raw();
	if (existing) {
		Call(slate_table_drop, txn, existing->id);
	}
	Call(slate_table_create, txn, &definition.View(Spelling(name)));
	return FindTable(context, NameOf(base)).get();
}

// Tables and views share a namespace: DuckDB asks for either, and checks what it gets.
SlateSchema::Entry SlateSchema::LookupEntry(CatalogTransaction transaction, const EntryLookupInfo &lookup) {
	if (catalog.CatalogTypeLookupRule(lookup.GetCatalogType()) == CatalogLookupBehavior::NEVER_LOOKUP) {
		return nullptr;
	}
	auto &context = transaction.GetContext();
	if (const auto at = lookup.GetAtClause()) {
		auto &version = SlateTransaction::Get(context, catalog).At(context, *at);
		return version.FindTable(context, Spelling(name), lookup.GetEntryName()).get();
	}
	return FindTable(context, lookup.GetEntryName()).get();
}

void SlateSchema::Scan(ClientContext &context, CatalogType entry_type, const Callback &callback) {
	if (entry_type == CatalogType::TABLE_ENTRY) {
		SlateTransaction::Get(context, catalog).FindTables(context, Spelling(name), nullptr, callback);
	}
}

void SlateSchema::DropEntry(ClientContext &context, DropInfo &info) {
	if (info.type != CatalogType::TABLE_ENTRY) {
		throw CatalogException("Existing object %s is of type Table, trying to drop type %s", NameOf(info),
		                       CatalogTypeToString(info.type));
	}
	Call(slate_table_drop, SlateTransaction::Get(context, catalog).Raw(), FindTable(context, NameOf(info))->id);
}

void SlateSchema::Alter(CatalogTransaction transaction, AlterInfo &info) {
	if (info.type == AlterType::SET_COMMENT || info.type == AlterType::SET_COLUMN_COMMENT) {
		Unsupported("comments");
	}
	if (info.type != AlterType::ALTER_TABLE) {
		throw CatalogException("%s is a table: use ALTER TABLE", NameOf(info));
	}
	auto &context = transaction.GetContext();
	FindTable(context, NameOf(info))->Alter(context, info.Cast<AlterTableInfo>());
}

} // namespace slatedb
