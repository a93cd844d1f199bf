// What the planner may ask about a scan.
#include "catalog/transaction.hpp"
#include "catalog/types.hpp"
#include "exec/column_reader.hpp"
#include "exec/scan.hpp"

#include "duckdb/common/serializer/deserializer.hpp"
#include "duckdb/common/serializer/serializer.hpp"
#include "duckdb/function/partition_stats.hpp"
#include "duckdb/storage/statistics/base_statistics.hpp"
#include "duckdb/storage/statistics/node_statistics.hpp"
#include "duckdb/storage/storage_index.hpp"

namespace slatedb {
namespace {

SlateTable &TableOf(optional_ptr<const FunctionData> bind_data) {
	return bind_data->Cast<ScanTarget>().table;
}

//! Lets the optimizer answer MIN and MAX without a scan. Every DuckLake transaction starts by asking for one.
struct Extremes : public ExactRowGroup {
	Extremes(ClientContext &context, SlateTable &table)
	    : connection(ConnectionState::Get(context)), txn(table.Reader(context)), table(table) {
	}

	unique_ptr<BaseStatistics> GetColumnStatistics(const StorageIndex &index) override {
		// With generated columns, DuckDB's positions and the store's differ.
		const auto column = index.GetPrimaryIndex();
		if (IsVirtualColumn(column) || table.HasGeneratedColumns()) {
			return nullptr;
		}
		auto &type = table.GetColumn(LogicalIndex(column)).Type();
		if (LayoutOf(type) != SLATE_SIGNED || BaseStatistics::GetStatsType(type) != StatisticsType::NUMERIC_STATS) {
			return nullptr;
		}
		auto statistics = NumericStats::CreateUnknown(type);
		statistics.Set(StatsInfo::CAN_HAVE_NULL_AND_VALID_VALUES);
		NumericStats::SetMin(statistics, Extreme(column, type, false));
		NumericStats::SetMax(statistics, Extreme(column, type, true));
		return statistics.ToUnique();
	}

	Value Extreme(size_t column, const LogicalType &type, bool greatest) {
		Vector value(type, 1);
		connection.CheckRead(
		    Try(slate_column_extreme, txn, table.id, column, greatest, connection.Probe(),
		        Visit<slate_column>([&](const slate_column &found) { ReadColumn(found, 0, 1, value); })));
		return value.GetValue(0);
	}

	ConnectionState &connection;
	const slate_txn *txn;
	SlateTable &table;
};

BaseStatistics StatisticsOf(const LogicalType &type, const slate_summary &summary) {
	auto statistics = BaseStatistics::CreateUnknown(type);
	statistics.SetDistinctCount(summary.distinct);
	if (!summary.has_nulls) {
		statistics.Set(StatsInfo::CANNOT_HAVE_NULL_VALUES);
	}
	// DuckDB takes equal bounds for a constant, which -0 and 0 are not.
	if (!summary.bounds || !ComparesAsStored(type) || LayoutOf(type) == SLATE_FLOAT) {
		return statistics;
	}
	Vector bounds(type, 2);
	ReadColumn(*summary.bounds, 0, 2, bounds);
	if (statistics.GetStatsType() == StatisticsType::NUMERIC_STATS) {
		NumericStats::SetMin(statistics, bounds.GetValue(0));
		NumericStats::SetMax(statistics, bounds.GetValue(1));
	} else if (statistics.GetStatsType() == StatisticsType::STRING_STATS && summary.longest) {
		const auto texts = FlatVector::GetData<string_t>(bounds);
		SetStringBounds(statistics, texts[0], texts[1]);
		StringStats::SetMaxStringLength(statistics, *summary.longest);
	}
	return statistics;
}

//! They let DuckDB order joins and narrow keys. For a small table, asking would cost more than that saves.
unique_ptr<BaseStatistics> ColumnStatistics(ClientContext &context, const FunctionData *bind_data, column_t index) {
	static constexpr idx_t FEWEST_ROWS = 8192;
	auto &table = TableOf(bind_data);
	if (IsVirtualColumn(index) || !table.unknown_types.empty() || table.RowCount(context) < FEWEST_ROWS) {
		return nullptr;
	}
	auto &column = table.GetColumn(LogicalIndex(index));
	if (column.Generated() || column.Type().IsNested()) {
		return nullptr;
	}
	unique_ptr<BaseStatistics> statistics;
	auto &connection = ConnectionState::Get(context);
	connection.CheckRead(Try(slate_column_summary, table.Reader(context), table.id, column.Physical().index,
	                         connection.Probe(), Visit<slate_summary>([&](const slate_summary &summary) {
		                         statistics = StatisticsOf(column.Type(), summary).ToUnique();
	                         })));
	return statistics;
}

vector<PartitionStatistics> WholeTableStatistics(ClientContext &context, GetPartitionStatsInput &input) {
	auto &table = TableOf(input.bind_data);
	PartitionStatistics whole;
	whole.count = table.RowCount(context);
	whole.count_type = CountType::COUNT_EXACT;
	whole.partition_row_group = make_shared_ptr<Extremes>(context, table);
	return {whole};
}

// The optimizer also compares plans by this form: without it, scans of two like tables would be merged into one.
void SerializeTarget(Serializer &serializer, const optional_ptr<FunctionData> bind_data, const BoundScanFunction &) {
	auto &table = TableOf(bind_data.get());
	serializer.WriteProperty(100, "catalog", Spelling(table.catalog.GetName()));
	serializer.WriteProperty(101, "schema", Spelling(table.schema.name));
	serializer.WriteProperty(102, "table", Spelling(table.name));
	serializer.WriteProperty(103, "version", table.past ? to_string(table.past->Number()) : string());
}

unique_ptr<FunctionData> DeserializeTarget(Deserializer &deserializer, BoundScanFunction &) {
	const auto catalog = deserializer.ReadProperty<string>(100, "catalog");
	const auto schema = deserializer.ReadProperty<string>(101, "schema");
	const auto name = deserializer.ReadProperty<string>(102, "table");
	const auto version = deserializer.ReadProperty<string>(103, "version");
	auto &context = deserializer.Get<ClientContext &>();
	if (!version.empty()) {
		auto &past = SlateTransaction::Get(context, SlateCatalog::Find(context, catalog)).At({false, 0, version});
		if (auto table = past.FindRelation(context, schema, name); table && table->type == CatalogType::TABLE_ENTRY) {
			return make_uniq<ScanTarget>(table->Cast<SlateTable>());
		}
		throw SerializationException("Version %s has no table %s", version, name);
	}
	auto &table = LookUpTable(context, catalog, schema, name);
	if (table.catalog.GetCatalogType() != SlateCatalog::TYPE) {
		throw SerializationException("%s is not a SlateDB table", name);
	}
	return make_uniq<ScanTarget>(table.Cast<SlateTable>());
}

} // namespace

void DescribeScan(TableFunction &function) {
	function.bind = [](ClientContext &, TableFunctionBindInput &, vector<LogicalType> &,
	                   vector<Identifier> &) -> unique_ptr<FunctionData> {
		throw BinderException("slatedb_scan cannot be called: ATTACH 'slatedb:...' and query the table by name");
	};
	NameScannedTable<ScanTarget>(function);
	function.get_virtual_columns = [](ClientContext &, optional_ptr<FunctionData> bind_data) {
		return TableOf(bind_data.get()).GetVirtualColumns();
	};
	function.cardinality = [](ClientContext &context, const FunctionData *bind_data) {
		const auto rows = TableOf(bind_data).RowCount(context);
		return make_uniq<NodeStatistics>(rows, rows);
	};
	function.to_string = [](TableFunctionToStringInput &input) {
		InsertionOrderPreservingMap<string> lines;
		auto &table = TableOf(input.bind_data);
		lines["Table"] = Spelling(table.name);
		if (table.past) {
			lines["Version"] = to_string(table.past->Number());
		}
		return lines;
	};
	function.statistics = ColumnStatistics;
	function.get_partition_stats = WholeTableStatistics;
	function.serialize = SerializeTarget;
	function.deserialize = DeserializeTarget;
}

} // namespace slatedb
