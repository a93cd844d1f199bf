// DuckDB 1.5. Included by compat.hpp alone.
#pragma once

#include "duckdb/parser/keyword_helper.hpp"
#include "duckdb/parser/parsed_data/create_index_info.hpp"
#include "duckdb/parser/parsed_data/create_view_info.hpp"
#include "duckdb/planner/filter/conjunction_filter.hpp"
#include "duckdb/planner/filter/constant_filter.hpp"
#include "duckdb/planner/filter/in_filter.hpp"
#include "duckdb/planner/filter/optional_filter.hpp"
#include "duckdb/planner/operator/logical_simple.hpp"

namespace slatedb {

// Names.

using Identifier = string;

inline const string &Spelling(const Identifier &name) {
	return name;
}
inline const string &NameOf(const CreateSchemaInfo &info) {
	return info.schema;
}
inline const string &NameOf(const CreateTableInfo &info) {
	return info.table;
}
inline const string &NameOf(const CreateViewInfo &info) {
	return info.view_name;
}
inline const string &NameOf(const CreateIndexInfo &info) {
	return info.index_name;
}
//! Of anything else that is created, dropped or altered.
template <class INFO>
const string &NameOf(const INFO &info) {
	return info.name;
}
inline void SetName(CreateSchemaInfo &info, const string &name) {
	info.schema = name;
}
inline void Qualify(CreateInfo &info, const string &catalog, const string &schema) {
	info.catalog = catalog;
	info.schema = schema;
}
inline const string &SchemaOf(const LogicalDependency &dependency) {
	return dependency.entry.schema;
}
inline AlterEntryData AlterEntryOf(const StandardEntry &entry) {
	return {entry.catalog.GetName(), entry.schema.name, entry.name, OnEntryNotFound::THROW_EXCEPTION};
}

// Definitions.

inline SerializationOptions SerializationFor(const string &version) {
	SerializationOptions options;
	options.serialization_compatibility = SerializationCompatibility::FromString(version);
	return options;
}
inline unique_ptr<LogicalOperator> PlanAlter(unique_ptr<AlterInfo> info) {
	return make_uniq<LogicalSimple>(LogicalOperatorType::LOGICAL_ALTER, std::move(info));
}
inline void AdvanceSequence(SequenceCatalogEntry &sequence, uint64_t uses, int64_t, int64_t next) {
	sequence.ReplayValue(uses, next);
}
inline vector<ScalarFunction> OverloadsOf(const ScalarFunctionCatalogEntry &entry) {
	return entry.functions.functions;
}

// Tables, types and expressions.

using TableWithColumns = TableCatalogEntry;

inline TableCatalogEntry &LookUpTable(ClientContext &context, const string &catalog, const string &schema,
                                      const string &name) {
	return Catalog::GetEntry<TableCatalogEntry>(context, catalog, schema, name);
}
inline LogicalType WithAlias(const LogicalType &type, const string &alias) {
	auto named = type.DeepCopy();
	named.SetAlias(alias);
	return named;
}
inline bool EveryVersionHas(const LogicalType &) {
	return true;
}
inline vector<unique_ptr<ParsedExpression>> ParseExpressions(const string &text) {
	return Parser::ParseExpressionList(text);
}
inline string StringLiteral(const string &text) {
	return KeywordHelper::WriteQuoted(text, '\'');
}
inline const LogicalType &TypeOf(const Expression &expression) {
	return expression.return_type;
}
inline idx_t IndexOf(const BoundReferenceExpression &reference) {
	return reference.index;
}
inline const AttachInfo &AttachOf(const LogicalOperator &attach) {
	return attach.Cast<LogicalSimple>().info->Cast<AttachInfo>();
}

//! Clears the connection's interrupt, and returns whether there was one.
inline bool TakeInterrupt(ClientContext &context) {
	return context.interrupted.exchange(false);
}

// Vectors.

inline void SetRows(Vector &, idx_t) {
}
inline void SetRows(DataChunk &chunk, idx_t count) {
	chunk.SetCardinality(count);
}
//! `row` is the first that has no value yet.
inline void AppendValue(Vector &flat, idx_t row, const Value &value) {
	flat.SetValue(row, value);
}
inline void Repeat(Vector &target, const Value &value, idx_t) {
	target.Reference(value);
}
inline void Flatten(Vector &values, idx_t count) {
	values.Flatten(count);
}
inline void Unify(Vector &values, idx_t count, RecursiveUnifiedVectorFormat &format) {
	Vector::RecursiveToUnifiedFormat(values, count, format);
}
inline data_ptr_t WritableData(Vector &flat) {
	return FlatVector::GetData(flat);
}
inline Vector &ListItems(Vector &lists) {
	return ListVector::GetEntry(lists);
}
inline Vector &ArrayItems(Vector &arrays) {
	return ArrayVector::GetEntry(arrays);
}
inline Vector &Field(Vector &structs, idx_t field) {
	return *StructVector::GetEntries(structs)[field];
}

// Scans.

using BoundScanFunction = TableFunction;

inline void SetStringBounds(BaseStatistics &statistics, const string_t &min, const string_t &max) {
	StringStats::SetMin(statistics, min);
	StringStats::SetMax(statistics, max);
}

struct ExactRowGroup : public PartitionRowGroup {
	bool MinMaxIsExact(const BaseStatistics &, const StorageIndex &) override {
		return true;
	}
};

template <class TARGET>
void NameScannedTable(TableFunction &function) {
	function.get_bind_info = [](const optional_ptr<FunctionData> bind_data) {
		return BindInfo(bind_data->Cast<TARGET>().table);
	};
}

//! Adds the lines of `STATE::Costs` to EXPLAIN ANALYZE.
template <class STATE>
void ReportCosts(TableFunction &function) {
	function.dynamic_to_string = [](TableFunctionDynamicToStringInput &input) {
		return input.global_state->Cast<STATE>().Costs();
	};
}

template <class BODY>
void ForEachFilter(const TableFilterSet &filters, BODY body) {
	for (auto &[index, filter] : filters.filters) {
		body(index, *filter);
	}
}

inline Condition ConditionOf(const TableFilter &filter) {
	Condition condition;
	switch (filter.filter_type) {
	case TableFilterType::OPTIONAL_FILTER:
		if (auto &hint = filter.Cast<OptionalFilter>().child_filter) {
			condition = ConditionOf(*hint);
		}
		condition.is_hint = true;
		break;
	case TableFilterType::IS_NULL:
		condition.type = ExpressionType::OPERATOR_IS_NULL;
		break;
	case TableFilterType::IS_NOT_NULL:
		condition.type = ExpressionType::OPERATOR_IS_NOT_NULL;
		break;
	case TableFilterType::CONSTANT_COMPARISON:
		condition.type = filter.Cast<ConstantFilter>().comparison_type;
		condition.constants = {filter.Cast<ConstantFilter>().constant};
		break;
	case TableFilterType::IN_FILTER:
		condition.type = ExpressionType::COMPARE_IN;
		condition.constants = filter.Cast<InFilter>().values;
		break;
	case TableFilterType::CONJUNCTION_AND:
	case TableFilterType::CONJUNCTION_OR:
		condition.type = filter.filter_type == TableFilterType::CONJUNCTION_AND ? ExpressionType::CONJUNCTION_AND
		                                                                        : ExpressionType::CONJUNCTION_OR;
		for (auto &child : static_cast<const ConjunctionFilter &>(filter).child_filters) {
			condition.children.push_back(ConditionOf(*child));
		}
		break;
	default:
		break;
	}
	return condition;
}

} // namespace slatedb
