#include "catalog/types.hpp"

#include "duckdb/catalog/catalog.hpp"
#include "duckdb/common/type_visitor.hpp"
#include "duckdb/main/client_context.hpp"

namespace slatedb {
namespace {

//! Keeps only the aliases that DuckDB or an extension defines, such as JSON.
LogicalType WithoutUserAliases(ClientContext &context, const LogicalType &type) {
	return TypeVisitor::VisitReplace(type, [&](const LogicalType &part) {
		if (part.id() == LogicalTypeId::TYPE) {
			throw InvalidInputException("A table cannot be created with a 'TYPE' column");
		}
		if (part.id() == LogicalTypeId::STRUCT && EveryVersionHas(part) && StructType::IsUnnamed(part)) {
			throw InvalidInputException("A table cannot be created from an unnamed struct");
		}
		if (!EveryVersionHas(part)) {
			throw NotImplementedException("SlateDB tables do not support columns of type %s, which DuckDB 1.5 could "
			                              "not read",
			                              part.ToString());
		}
		auto &system = Catalog::GetSystemCatalog(context);
		if (!part.HasAlias() || system.GetEntry(context, CatalogType::TYPE_ENTRY, DEFAULT_SCHEMA,
		                                        Identifier(part.GetAlias()), OnEntryNotFound::RETURN_NULL)) {
			return part;
		}
		return WithAlias(part, "");
	});
}

} // namespace

string TypeToText(ClientContext &context, const LogicalType &type) {
	return WithoutUserAliases(context, type).ToString();
}

LogicalType ParseType(ClientContext &context, const string &text) {
	return TransformStringToLogicalType(text, context);
}

void CheckKeyType(const LogicalType &type) {
	if (type.IsNested() || type.id() == LogicalTypeId::INTERVAL) {
		throw InvalidTypeException(type, "Invalid type for index key.");
	}
}

slate_layout LayoutOf(const LogicalType &type) {
	switch (type.InternalType()) {
	case PhysicalType::INT8:
	case PhysicalType::INT16:
	case PhysicalType::INT32:
	case PhysicalType::INT64:
	case PhysicalType::INT128:
		return type.id() == LogicalTypeId::TIME_TZ ? SLATE_OPAQUE : SLATE_SIGNED;
	case PhysicalType::BOOL:
	case PhysicalType::UINT8:
	case PhysicalType::UINT16:
	case PhysicalType::UINT32:
	case PhysicalType::UINT64:
	case PhysicalType::UINT128:
		return SLATE_UNSIGNED;
	case PhysicalType::FLOAT:
	case PhysicalType::DOUBLE:
		return SLATE_FLOAT;
	case PhysicalType::INTERVAL:
		return SLATE_OPAQUE;
	case PhysicalType::VARCHAR:
		return SLATE_BYTES;
	case PhysicalType::LIST:
	case PhysicalType::ARRAY:
		return SLATE_LIST;
	case PhysicalType::STRUCT:
		return SLATE_STRUCT;
	default:
		throw NotImplementedException("SlateDB tables do not support columns of type %s", type.ToString());
	}
}

bool IsFixedWidth(slate_layout layout) {
	return layout != SLATE_BYTES && layout != SLATE_LIST && layout != SLATE_STRUCT;
}

bool ComparesAsStored(const LogicalType &type) {
	const auto layout = LayoutOf(type);
	if (layout == SLATE_BYTES) {
		const auto is_text = type.id() == LogicalTypeId::VARCHAR;
		return is_text ? StringType::GetCollation(type).empty() : type.id() == LogicalTypeId::BLOB;
	}
	return IsFixedWidth(layout) && layout != SLATE_OPAQUE;
}

} // namespace slatedb
