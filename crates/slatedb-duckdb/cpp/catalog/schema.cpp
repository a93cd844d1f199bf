#include "catalog/schema.hpp"

#include "catalog/index.hpp"
#include "catalog/sequence.hpp"
#include "catalog/table.hpp"
#include "catalog/transaction.hpp"

#include "duckdb/parser/parsed_data/alter_info.hpp"
#include "duckdb/parser/parsed_data/create_function_info.hpp"
#include "duckdb/parser/parsed_data/create_type_info.hpp"
#include "duckdb/parser/parsed_data/create_view_info.hpp"
#include "duckdb/parser/parsed_data/drop_info.hpp"
#include "duckdb/planner/parsed_data/bound_create_table_info.hpp"

namespace slatedb {
namespace {

void CheckType(const CatalogEntry &entry, CatalogType wanted, const char *attempt) {
	if (entry.type != wanted) {
		throw CatalogException("Existing object %s is of type %s, trying to %s type %s", Spelling(entry.name),
		                       CatalogTypeToString(entry.type), attempt, CatalogTypeToString(wanted));
	}
}

//! As on DuckDB's own tables.
bool SuitsUsers(AlterInfo &info) {
	if (info.type != AlterType::ALTER_TABLE) {
		return info.type == AlterType::SET_COLUMN_COMMENT;
	}
	const auto type = info.Cast<AlterTableInfo>().alter_table_type;
	return type == AlterTableType::ADD_COLUMN || type == AlterTableType::SET_DEFAULT;
}

} // namespace

const slate_txn *SlateSchema::Writer(ClientContext &context) {
	return SlateTransaction::Get(context, catalog).Raw();
}

SlateSchema::Entry SlateSchema::Find(ClientContext &context, CatalogType entry_type, const string &entry) {
	Entry found;
	const auto wanted = Text(entry);
	SlateTransaction::Get(context, catalog)
	    .FindEntries(context, Spelling(name), KindOf(entry_type), &wanted, [&](CatalogEntry &one) { found = one; });
	return found;
}

optional_ptr<SlateTable> SlateSchema::FindTable(ClientContext &context, const string &table) {
	auto found = Find(context, CatalogType::TABLE_ENTRY, table);
	return found && found->type == CatalogType::TABLE_ENTRY ? &found->Cast<SlateTable>() : nullptr;
}

// Tables and views share a namespace: DuckDB asks for either, and checks what it gets.
SlateSchema::Entry SlateSchema::LookupEntry(CatalogTransaction transaction, const EntryLookupInfo &lookup) {
	if (!IsStored(lookup.GetCatalogType())) {
		return nullptr;
	}
	auto &context = transaction.GetContext();
	if (const auto at = lookup.GetAtClause()) {
		auto &version = SlateTransaction::Get(context, catalog).At(context, *at);
		return version.FindRelation(context, Spelling(name), lookup.GetEntryName());
	}
	return Find(context, lookup.GetCatalogType(), lookup.GetEntryName());
}

void SlateSchema::Scan(ClientContext &context, CatalogType entry_type, const Callback &callback) {
	if (IsStored(entry_type)) {
		SlateTransaction::Get(context, catalog)
		    .FindEntries(context, Spelling(name), KindOf(entry_type), nullptr, callback);
	}
}

bool SlateSchema::MakeRoom(ClientContext &context, const CreateInfo &info, const string &entry) {
	auto existing = Find(context, info.type, entry);
	if (!existing || info.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT) {
		return !existing;
	}
	if (info.on_conflict != OnCreateConflict::REPLACE_ON_CONFLICT) {
		throw CatalogException::EntryAlreadyExists(existing->type, Identifier(entry));
	}
	for (auto &used : Description(info).uses) {
		if (used.Is(EntryName(*existing))) {
			throw CatalogException("CREATE OR REPLACE is not allowed to depend on itself");
		}
	}
	CheckType(*existing, info.type, "replace with");
	Drop(context, *existing, false);
	return true;
}

SlateSchema::Entry SlateSchema::CreateTable(CatalogTransaction transaction, BoundCreateTableInfo &info) {
	auto &context = transaction.GetContext();
	auto &base = info.Base();
	TableDefinition definition(context, base); // may refuse, so it comes before any drop
	if (!MakeRoom(context, base, NameOf(base))) {
		return nullptr;
	}
	uint64_t id = 0;
	Call(slate_table_create, Writer(context), &definition.View(Spelling(name)), &id);
	SetRules(SlateTransaction::Get(context, catalog), id, base, {});
	return Find(context, base.type, NameOf(base));
}

void SlateSchema::Put(ClientContext &context, const CreateInfo &info, const string &entry) {
	const Description description(info);
	Call(slate_object_put, Writer(context), EntryName(Spelling(name), info.type, entry).View(), Text(description.bytes),
	     Slice(description.UseViews()));
}

SlateSchema::Entry SlateSchema::CreateObject(ClientContext &context, const CreateInfo &info, const string &entry) {
	if (!MakeRoom(context, info, entry)) {
		return nullptr;
	}
	Put(context, info, entry);
	return Find(context, info.type, entry);
}

SlateSchema::Entry SlateSchema::CreateView(CatalogTransaction transaction, CreateViewInfo &info) {
	return CreateObject(transaction.GetContext(), info, NameOf(info));
}

SlateSchema::Entry SlateSchema::CreateFunction(CatalogTransaction transaction, CreateFunctionInfo &info) {
	if (info.type != CatalogType::MACRO_ENTRY && info.type != CatalogType::TABLE_MACRO_ENTRY) {
		Unsupported("functions other than macros");
	}
	catalog.Cast<SlateCatalog>().NoteMacrosOrTypes();
	return CreateObject(transaction.GetContext(), info, NameOf(info));
}

SlateSchema::Entry SlateSchema::CreateType(CatalogTransaction transaction, CreateTypeInfo &info) {
	auto &context = transaction.GetContext();
	const auto built_in = Catalog::GetSystemCatalog(context).GetEntry(
	    context, CatalogType::TYPE_ENTRY, DEFAULT_SCHEMA, Identifier(NameOf(info)), OnEntryNotFound::RETURN_NULL);
	// As in a DuckDB file, each of whose schemas has the built-in types.
	if (built_in && info.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT) {
		return nullptr;
	}
	if (built_in) {
		throw CatalogException::EntryAlreadyExists(CatalogType::TYPE_ENTRY, Identifier(NameOf(info)));
	}
	catalog.Cast<SlateCatalog>().NoteMacrosOrTypes();
	return CreateObject(context, info, NameOf(info));
}

SlateSchema::Entry SlateSchema::CreateSequence(CatalogTransaction transaction, CreateSequenceInfo &info) {
	info.usage_count = 0; // a copy starts where its original stands
	return CreateObject(transaction.GetContext(), info, NameOf(info));
}

std::vector<EntryName> SlateSchema::UsersOf(ClientContext &context, const CatalogEntry &entry) {
	std::vector<EntryName> users;
	Call(slate_users, Writer(context), EntryName(entry).View(),
	     Visit<slate_name>([&](const slate_name &user) { users.emplace_back(user); }));
	return users;
}

void SlateSchema::DropDependent(ClientContext &context, const EntryName &user, const EntryName &dropped, bool cascade) {
	if (!cascade) {
		throw DependencyException("Cannot drop entry \"%s\" because there are entries that depend on it.\n%s depends "
		                          "on %s.\nUse DROP...CASCADE to drop all dependents.",
		                          dropped.name, user.ToString(), dropped.ToString());
	}
	// It may have gone with an earlier dependent.
	if (auto remaining = Find(context, user.type, user.name)) {
		Drop(context, *remaining, true);
	}
}

void SlateSchema::Drop(ClientContext &context, CatalogEntry &entry, bool cascade) {
	const EntryName dropped(entry);
	const auto is_table = entry.type == CatalogType::TABLE_ENTRY;
	for (auto &user : UsersOf(context, entry)) {
		if (is_table && user.type == CatalogType::INDEX_ENTRY) {
			continue;
		}
		catalog.Cast<SlateCatalog>().SchemaEntry(user.schema).DropDependent(context, user, dropped, cascade);
	}
	if (is_table) {
		return Call(slate_table_drop, Writer(context), entry.Cast<SlateTable>().id);
	}
	Call(slate_object_drop, Writer(context), dropped.View());
	if (entry.type == CatalogType::INDEX_ENTRY && entry.Cast<SlateIndex>().IsUnique()) {
		const auto table = FindTable(context, Spelling(entry.Cast<SlateIndex>().GetTableName()));
		table->Redefine(context, *table->GetInfo());
	}
}

void SlateSchema::DropEntry(ClientContext &context, DropInfo &info) {
	auto &entry = *Find(context, info.type, NameOf(info));
	CheckType(entry, info.type, "drop");
	if (entry.type == CatalogType::TABLE_ENTRY) {
		for (auto &user : UsersOf(context, entry)) {
			if (user.type == CatalogType::TABLE_ENTRY) {
				throw CatalogException(
				    "Could not drop the table because this table is main key table of the table \"%s\"", user.name);
			}
		}
	}
	Drop(context, entry, info.cascade);
}

void SlateSchema::Comment(ClientContext &context, CatalogEntry &entry, const Value &comment) {
	const auto info = entry.GetInfo();
	info->comment = comment;
	info->dependencies = entry.Cast<StandardEntry>().dependencies;
	if (entry.type == CatalogType::TABLE_ENTRY) {
		return entry.Cast<SlateTable>().Redefine(context, *info);
	}
	if (entry.type == CatalogType::SEQUENCE_ENTRY) {
		// The store goes on counting from where the sequence began.
		info->Cast<CreateSequenceInfo>().start_value = entry.Cast<SequenceCatalogEntry>().GetData().start_value;
		info->Cast<CreateSequenceInfo>().usage_count = 0;
	}
	Put(context, *info, Spelling(entry.name));
}

void SlateSchema::CheckRename(ClientContext &context, CatalogEntry &entry, const CatalogEntry &altered) {
	const auto rival = Find(context, entry.type, Spelling(altered.name));
	if (rival && rival.get() != &entry) {
		throw CatalogException("Could not rename \"%s\" to \"%s\": another entry with this name already exists!",
		                       Spelling(entry.name), Spelling(altered.name));
	}
}

void SlateSchema::Alter(CatalogTransaction transaction, AlterInfo &info) {
	if (info.type == AlterType::CHANGE_OWNERSHIP) {
		Unsupported("OWNED BY");
	}
	auto &context = transaction.GetContext();
	auto &entry = *Find(context, info.GetCatalogType(), NameOf(info));
	if (info.type == AlterType::SET_COMMENT) {
		return Comment(context, entry, info.Cast<SetCommentInfo>().comment_value);
	}
	const auto table = entry.type == CatalogType::TABLE_ENTRY ? &entry.Cast<SlateTable>() : nullptr;
	if (const auto add = dynamic_cast<AddIndexInfo *>(&info)) {
		auto index = CreateObject(context, *add->index, NameOf(add->index->Cast<CreateIndexInfo>()));
		if (index && index->Cast<SlateIndex>().IsUnique()) {
			FindTable(context, NameOf(info))->Redefine(context, *entry.GetInfo());
		} else if (index) {
			index->Cast<SlateIndex>().SpeedUpLookups(context, *table);
		}
		return;
	}

	const auto altered = table ? table->Rehearse(context, info) : entry.AlterEntry(context, info);
	if (!altered) {
		return;
	}
	CheckRename(context, entry, *altered);
	if (!SuitsUsers(info) && !UsersOf(context, entry).empty()) {
		throw DependencyException("Cannot alter entry \"%s\" because there are entries that depend on it.",
		                          Spelling(entry.name));
	}
	const auto definition = altered->GetInfo();
	if (table) {
		return table->Alter(context, info, definition->Cast<CreateTableInfo>());
	}
	if (Spelling(altered->name) != Spelling(entry.name)) {
		Drop(context, entry, false);
	}
	Put(context, *definition, Spelling(altered->name));
}

} // namespace slatedb
