#include "catalog/entry.hpp"

#include "catalog/index.hpp"
#include "catalog/table.hpp"

#include "duckdb/catalog/catalog_entry/scalar_macro_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/sequence_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/table_macro_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/type_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/view_catalog_entry.hpp"
#include "duckdb/common/serializer/binary_deserializer.hpp"
#include "duckdb/common/serializer/binary_serializer.hpp"
#include "duckdb/common/serializer/memory_stream.hpp"
#include "duckdb/parser/parsed_data/create_macro_info.hpp"
#include "duckdb/parser/parsed_data/create_type_info.hpp"
#include "duckdb/parser/parsed_data/create_view_info.hpp"

namespace slatedb {
namespace {

//! The first of each kind is the type of its entries. Lookups of the others find those too.
constexpr std::pair<CatalogType, slate_kind> KINDS[] = {{CatalogType::TABLE_ENTRY, SLATE_TABLE},
                                                        {CatalogType::VIEW_ENTRY, SLATE_VIEW},
                                                        {CatalogType::MACRO_ENTRY, SLATE_FUNCTION},
                                                        {CatalogType::TABLE_MACRO_ENTRY, SLATE_TABLE_FUNCTION},
                                                        {CatalogType::TYPE_ENTRY, SLATE_TYPE},
                                                        {CatalogType::SEQUENCE_ENTRY, SLATE_SEQUENCE},
                                                        {CatalogType::INDEX_ENTRY, SLATE_INDEX},
                                                        {CatalogType::SCALAR_FUNCTION_ENTRY, SLATE_FUNCTION},
                                                        {CatalogType::AGGREGATE_FUNCTION_ENTRY, SLATE_FUNCTION},
                                                        {CatalogType::TABLE_FUNCTION_ENTRY, SLATE_TABLE_FUNCTION}};

auto FindKind(CatalogType type) {
	return std::find_if(std::begin(KINDS), std::end(KINDS), [&](auto &pair) { return pair.first == type; });
}

//! A definition names no catalog, since the next attach may give that another name.
void MoveTo(CreateInfo &info, const string &catalog, const string &schema) {
	Qualify(info, catalog, schema);
	LogicalDependencyList moved;
	for (auto dependency : info.dependencies.Set()) {
		dependency.catalog = Identifier(catalog);
		moved.AddDependency(dependency);
	}
	info.dependencies = std::move(moved);
}

template <class ENTRY, class INFO>
shared_ptr<StandardEntry> Make(SlateSchema &schema, CreateInfo &info) {
	return make_shared_ptr<ENTRY>(schema.catalog, schema, info.Cast<INFO>());
}

} // namespace

EntryName::EntryName(string schema, CatalogType type, string name)
    : schema(std::move(schema)), type(type), name(std::move(name)) {
}

EntryName::EntryName(const CatalogEntry &entry)
    : EntryName(Spelling(entry.ParentSchema().name), entry.type, Spelling(entry.name)) {
}

EntryName::EntryName(const slate_name &stored)
    : EntryName(slatedb::ToString(stored.schema), KINDS[stored.kind].first, slatedb::ToString(stored.name)) {
}

slate_name EntryName::View() const {
	return {Text(schema), KindOf(type), Text(name)};
}

bool EntryName::Is(const EntryName &other) const {
	return type == other.type && StringUtil::CIEquals(schema, other.schema) && StringUtil::CIEquals(name, other.name);
}

string EntryName::ToString() const {
	return StringUtil::Lower(CatalogTypeToString(type)) + " \"" + name + "\"";
}

bool IsStored(CatalogType type) {
	return FindKind(type) != std::end(KINDS);
}

slate_kind KindOf(CatalogType type) {
	if (!IsStored(type)) {
		throw NotImplementedException("SlateDB databases hold no entries of the type %s", CatalogTypeToString(type));
	}
	return FindKind(type)->second;
}

Description::Description(const CreateInfo &info) {
	const auto copy = info.Copy();
	copy->on_conflict = OnCreateConflict::ERROR_ON_CONFLICT;
	copy->dependencies = info.dependencies;
	// The statement may hold rows, or a URL with a secret. DuckDB keeps it only for these two.
	if (info.type != CatalogType::VIEW_ENTRY && info.type != CatalogType::INDEX_ENTRY) {
		copy->sql.clear();
	}
	MoveTo(*copy, "", DEFAULT_SCHEMA);
	MemoryStream stream;
	BinarySerializer::Serialize(*copy, stream, SerializationFor("v1.5.0"));
	bytes.assign(const_char_ptr_cast(stream.GetData()), stream.GetPosition());
	for (auto &dependency : info.dependencies.Set()) {
		if (IsStored(dependency.entry.type)) {
			uses.emplace_back(SchemaOf(dependency), dependency.entry.type, Spelling(dependency.entry.name));
		}
	}
}

std::vector<slate_name> Description::UseViews() const {
	std::vector<slate_name> views;
	for (auto &name : uses) {
		views.push_back(name.View());
	}
	return views;
}

shared_ptr<StandardEntry> MakeEntry(ClientContext &context, SlateSchema &schema, const slate_entry &stored) {
	if (stored.table && !stored.description.len) {
		return SlateTable::FromText(context, schema, stored);
	}
	auto bytes = ToString(stored.description);
	MemoryStream stream(data_ptr_cast(bytes.data()), bytes.size());
	bound_parameter_map_t no_parameters;
	const auto info = BinaryDeserializer::Deserialize<CreateInfo>(stream, context, no_parameters);
	if (info->type != KINDS[stored.name.kind].first) {
		throw IOException("The stored definition of %s is of another type", EntryName(stored.name).ToString());
	}
	MoveTo(*info, Spelling(schema.catalog.GetName()), Spelling(schema.name));
	shared_ptr<StandardEntry> entry;
	switch (stored.name.kind) {
	case SLATE_TABLE:
		entry = make_shared_ptr<SlateTable>(schema, info->Cast<CreateTableInfo>(), stored.id);
		break;
	case SLATE_VIEW:
		entry = Make<ViewCatalogEntry, CreateViewInfo>(schema, *info);
		break;
	case SLATE_FUNCTION:
		entry = Make<ScalarMacroCatalogEntry, CreateMacroInfo>(schema, *info);
		break;
	case SLATE_TABLE_FUNCTION:
		entry = Make<TableMacroCatalogEntry, CreateMacroInfo>(schema, *info);
		break;
	case SLATE_TYPE:
		entry = Make<TypeCatalogEntry, CreateTypeInfo>(schema, *info);
		break;
	case SLATE_SEQUENCE:
		entry = Make<SequenceCatalogEntry, CreateSequenceInfo>(schema, *info);
		break;
	case SLATE_INDEX:
		entry = Make<SlateIndex, CreateIndexInfo>(schema, *info);
		break;
	}
	entry->dependencies = info->dependencies;
	return entry;
}

} // namespace slatedb
