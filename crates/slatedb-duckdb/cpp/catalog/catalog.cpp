#include "catalog/catalog.hpp"

#include "catalog/schema.hpp"
#include "catalog/table.hpp"
#include "catalog/transaction.hpp"
#include "ducklake/connection_state.hpp"
#include "request_log.hpp"

#include "duckdb/logging/logger.hpp"
#include "duckdb/main/attached_database.hpp"
#include "duckdb/main/database_manager.hpp"
#include "duckdb/parser/parsed_data/create_schema_info.hpp"
#include "duckdb/parser/parsed_data/drop_info.hpp"
#include "duckdb/storage/database_size.hpp"

namespace slatedb {
namespace {

auto WarningsTo(DatabaseInstance &db) {
	return Visit<slate_text>([&db](slate_text text) { DUCKDB_LOG_WARNING(db, ToString(text)); });
}

} // namespace

SlateCatalog::SlateCatalog(AttachedDatabase &db, ClientContext &context, string path, const slate_attach &attach,
                           bool has_cache_size)
    : Catalog(db), memory(db.GetDatabase(), has_cache_size), path(std::move(path)), is_at_a_version(attach.at),
      logs_requests(attach.logs_requests) {
	Call(slate_store_open, &attach, ConnectionState::Get(context).Probe(), &store);
	const RequestLogging of_the_attach(*this);
	memory.Renew(store);
	LookForMacrosOrTypes();
}

SlateCatalog::~SlateCatalog() {
	// Every acknowledged commit is durable already, so a failure here loses none.
	try {
		const auto closed = Try(slate_store_close, store, WarningsTo(GetDatabase()));
		if (closed.Failed()) {
			DUCKDB_LOG_WARNING(GetDatabase(), "Closing a SlateDB database failed: " + closed.message);
		}
	} catch (...) { // NOLINT: a destructor has no one to tell
	}
}

void SlateCatalog::LogWarning() {
	Call(slate_store_warning, store, WarningsTo(GetDatabase()));
}

SlateSchema &SlateCatalog::SchemaEntry(const string &name) {
	const lock_guard<mutex> guard(entries_lock);
	auto &entry = schemas[name];
	if (!entry) {
		CreateSchemaInfo info;
		SetName(info, name);
		info.internal = name == DEFAULT_SCHEMA;
		entry = make_uniq<SlateSchema>(*this, info);
	}
	return *entry;
}

optional_ptr<SlateSchema> SlateCatalog::FindSchema(const slate_txn *txn, const string &name) {
	optional_ptr<SlateSchema> found;
	const auto wanted = Text(name);
	Call(slate_schemas, txn, &wanted,
	     Visit<slate_text>([&](slate_text spelling) { found = SchemaEntry(ToString(spelling)); }));
	return found;
}

shared_ptr<StandardEntry> SlateCatalog::SharedEntry(ClientContext &context, const slate_entry &stored) {
	static constexpr idx_t MOST_ENTRIES = 10000;
	{
		const lock_guard<mutex> guard(entries_lock);
		const auto known = entries_by_revision.find(stored.revision);
		if (known != entries_by_revision.end()) {
			return known->second;
		}
	}
	// Parsing a type looks names up in catalogs, so no lock is held for it.
	auto entry = MakeEntry(context, SchemaEntry(ToString(stored.name.schema)), stored);
	if (stored.table && !entry->Cast<SlateTable>().unknown_types.empty()) {
		return entry; // a LOAD may make them known
	}
	const lock_guard<mutex> guard(entries_lock);
	if (entries_by_revision.size() >= MOST_ENTRIES) {
		entries_by_revision.clear();
	}
	return entries_by_revision.emplace(stored.revision, std::move(entry)).first->second;
}

SlateCatalog &SlateCatalog::Find(ClientContext &context, const string &name) {
	// A name that is pasted from an error may have had a retry word broken up.
	for (auto &spelling : {name, StringUtil::Replace(name, "\u00b7", "")}) {
		for (auto &candidate : {spelling, "__ducklake_metadata_" + spelling}) {
			auto db = DatabaseManager::Get(context).GetDatabase(context, Identifier(candidate));
			if (db && db->GetCatalog().GetCatalogType() == TYPE) {
				return db->GetCatalog().Cast<SlateCatalog>();
			}
		}
	}
	throw InvalidInputException("No SlateDB database is attached as \"%s\"", name);
}

// Without a conflict, ATTACH OR REPLACE keeps the database that is there, at whichever version it has.
bool SlateCatalog::HasConflictingAttachOptions(const string &new_path, const AttachOptions &options) {
	const auto is_moment = [](auto &option) { return Moment::IsUnit(option.first); };
	return is_at_a_version || std::any_of(options.options.begin(), options.options.end(), is_moment) ||
	       Catalog::HasConflictingAttachOptions(new_path, options);
}

DatabaseSize SlateCatalog::GetDatabaseSize(ClientContext &context) {
	const RequestLogging logging(*this);
	DatabaseSize size; // there are no blocks to count
	Call(slate_store_size, store, ConnectionState::Get(context).Probe(), &size.bytes, &size.wal_size);
	return size;
}

void SlateCatalog::NoteMacrosOrTypes() {
	if (!has_macros_or_types.exchange(true)) {
		with_macros_or_types++;
	}
}

void SlateCatalog::LookForMacrosOrTypes() {
	bool has_any = false;
	if (!has_macros_or_types && !Try(slate_has_functions_or_types, store, &has_any).Failed() && has_any) {
		NoteMacrosOrTypes();
	}
}

// Looking here begins a transaction, and so asks the store, which DuckDB's own functions and types should not need.
// LOWER_PRIORITY is no way out: DuckDB 1.5 loses the name on its way. See also ConnectionState::OnPlanningError.
CatalogLookupBehavior SlateCatalog::CatalogTypeLookupRule(CatalogType type) const {
	if (!IsStored(type)) {
		return CatalogLookupBehavior::NEVER_LOOKUP;
	}
	const auto kind = KindOf(type);
	const auto is_rare = kind == SLATE_FUNCTION || kind == SLATE_TABLE_FUNCTION || kind == SLATE_TYPE;
	return is_rare && !has_macros_or_types ? CatalogLookupBehavior::NEVER_LOOKUP : CatalogLookupBehavior::STANDARD;
}

optional_ptr<CatalogEntry> SlateCatalog::CreateSchema(CatalogTransaction transaction, CreateSchemaInfo &info) {
	auto &txn = SlateTransaction::Get(transaction.GetContext(), *this);
	auto &name = NameOf(info);
	if (txn.FindSchema(name)) {
		if (info.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT) {
			return nullptr;
		}
		if (info.on_conflict != OnCreateConflict::REPLACE_ON_CONFLICT) {
			throw CatalogException::EntryAlreadyExists(CatalogType::SCHEMA_ENTRY, Identifier(name));
		}
		Call(slate_schema_drop, txn.Raw(), Text(name));
	}
	Call(slate_schema_create, txn.Raw(), Text(name));
	return &SchemaEntry(name);
}

optional_ptr<SchemaCatalogEntry> SlateCatalog::LookupSchema(CatalogTransaction transaction,
                                                            const EntryLookupInfo &lookup,
                                                            OnEntryNotFound if_not_found) {
	auto &name = lookup.GetEntryName();
	auto &context = transaction.GetContext();
	auto &txn = SlateTransaction::Get(context, *this);
	const auto at = lookup.GetAtClause();
	auto schema = at ? txn.At(context, *at).FindSchema(name) : txn.FindSchema(name);
	if (!schema && if_not_found == OnEntryNotFound::THROW_EXCEPTION) {
		throw CatalogException(lookup.GetErrorContext(), "Schema with name %s does not exist!", name);
	}
	return schema.get();
}

void SlateCatalog::ScanSchemas(ClientContext &context, std::function<void(SchemaCatalogEntry &)> callback) {
	Call(slate_schemas, SlateTransaction::Get(context, *this).Raw(), nullptr,
	     Visit<slate_text>([&](slate_text name) { callback(SchemaEntry(ToString(name))); }));
}

void SlateCatalog::DropSchema(ClientContext &context, DropInfo &info) {
	auto schema = GetSchema(context, Identifier(NameOf(info)), info.if_not_found);
	if (!schema) {
		return;
	}
	if (schema->internal) {
		throw CatalogException("Cannot drop entry \"%s\" because it is an internal system entry",
		                       Spelling(schema->name));
	}
	const EntryName dropped(string(), CatalogType::SCHEMA_ENTRY, Spelling(schema->name));
	for (const auto type : {CatalogType::TABLE_ENTRY, CatalogType::MACRO_ENTRY, CatalogType::TABLE_MACRO_ENTRY,
	                        CatalogType::TYPE_ENTRY, CatalogType::SEQUENCE_ENTRY}) {
		schema->Scan(context, type, [&](CatalogEntry &entry) {
			schema->Cast<SlateSchema>().DropDependent(context, EntryName(entry), dropped, info.cascade);
		});
	}
	Call(slate_schema_drop, SlateTransaction::Get(context, *this).Raw(), Text(NameOf(info)));
}

} // namespace slatedb
