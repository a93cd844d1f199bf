// Between DuckDB's catalog entries and the stored ones. A definition is stored as a DuckDB file of version 1.5 has it.
#pragma once

#include "bridge.hpp"

#include "duckdb/catalog/standard_entry.hpp"

namespace slatedb {

class SlateSchema;

struct EntryName {
	EntryName(string schema, CatalogType type, string name);
	explicit EntryName(const CatalogEntry &entry);
	explicit EntryName(const slate_name &name);

	//! Valid while this stays where it is.
	slate_name View() const;
	bool Is(const EntryName &other) const;
	//! As in: table "t".
	string ToString() const;

	string schema;
	CatalogType type;
	string name;
};

//! Whether the store can hold an entry that a lookup of this type finds.
bool IsStored(CatalogType type);
slate_kind KindOf(CatalogType type);

//! A definition in the form that is stored.
class Description {
public:
	explicit Description(const CreateInfo &info);

	string bytes;
	std::vector<EntryName> uses;
	//! Valid while this stays where it is.
	std::vector<slate_name> UseViews() const;
};

shared_ptr<StandardEntry> MakeEntry(ClientContext &context, SlateSchema &schema, const slate_entry &stored);

} // namespace slatedb
